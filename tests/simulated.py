"""Models whose chance of being right is set for each item, as outcomes without a run folder."""

import numpy as np
from scipy.special import expit

from eartest.scoring.outcomes import RIGHT, WRONG, Outcomes


class Simulation:
    def __init__(self, items, seed=0):
        self.items = items
        self.random = np.random.default_rng(seed)
        self._blank = Outcomes(items, 1, [])
        self.facets, self.labels = self._blank.facets, self._blank.labels
        self.task_rows = self._blank.rows_by("task")
        self.template_rows = self._blank.rows_by("template")
        # Worked out once here, so that every copy has them.
        self._blank.families, self._blank.likes, self._blank.twins  # noqa: B018
        self._blank.likes_in_task  # noqa: B018

    def outcomes(self, chances, twins_agree=0.0):
        """`twins_agree` is the share of families whose items are right or wrong together."""
        families = self._blank.families
        shared, own = self.random.random((2, families.max() + 1)), self.random.random(len(families))
        luck = np.where(shared[0, families] < twins_agree, shared[1, families], own)
        result = object.__new__(Outcomes)
        vars(result).update(vars(self._blank))
        result.grid = np.where(luck < chances, RIGHT, WRONG).astype(np.int8)[:, None]
        result.strict = result.grid == RIGHT
        return result

    def skill_by_template(self, mean, sd):
        return self._skill_by(self.template_rows, mean, sd)

    def skill_by_task(self, mean, sd):
        return self._skill_by(self.task_rows, mean, sd)

    def _skill_by(self, groups, mean, sd):
        logits = np.zeros(len(self.labels))
        for rows in groups.values():
            logits[rows] = self.random.normal(mean, sd)
        return logits

    def with_sources(self, logits, sd=0.5):
        """Each item's chance, when every sound, scene and voice adds an effect of its own."""
        logits = logits.copy()
        for facet in ("sound", "scene", "voice"):
            for rows in self.facets[facet].values():
                logits[rows] += self.random.normal(0, sd)
        return expit(logits)

    def on_new_sources(self, logits, sd=0.5):
        """Each item's chance, averaged over all the effects that its sources might have had."""
        sources = np.zeros(len(logits))
        for facet in ("sound", "scene", "voice"):
            for rows in self.facets[facet].values():
                sources[rows] += 1
        points, weights = np.polynomial.hermite_e.hermegauss(20)
        chances = expit(logits[:, None] + sd * np.sqrt(sources)[:, None] * points)
        return chances @ weights / weights.sum()

    def having(self, facet, *values):
        return np.concatenate([self.facets[facet][value] for value in values])
