"""What evidence a question that is made of sentences leads one to expect."""

from eartest.bank.facts import Facts
from eartest.models.reference.imagining import Imagination, person
from eartest.tasks import probes, steps
from eartest.tasks.sentences import Sentences
from eartest.tasks.template import Evidence, Recording

_USE_OF_LINE = {
    probes.topic: "subject",
    probes.mention: "thing",
    probes.person: "person",
    probes.whereabouts: "scene",
    probes.language: "foreign",
}
_MAY_HAVE_A_SCENE = (probes.topic, probes.whereabouts, probes.sound)
_KINDS_COUNTED = 3


def is_ignored(like: Recording) -> bool:
    """Whether the question is about another recording, so that this one need not be heard."""
    return like.clip.kind == "sound" and not like.clip.label


def expected_after(sentences: Sentences, facts: Facts) -> Evidence:
    """A timed recording stands for any scene, and known parts have no evidence."""
    imagined, (first, value), test = Imagination(facts), sentences[0], sentences[-1].kind
    use = "subject" if first in steps.PICKS else _USE_OF_LINE.get(test, "neutral")
    text = next((line.text for line in facts.lines.values() if line.use == use), "")
    said = imagined.speech(person(0, "english", "", "", ""), text)
    sounds = tuple(imagined.sound(f"kind {number}") for number in range(_KINDS_COUNTED))
    if first in steps.PICKS:
        return (Recording((said,), sounds[0], starts=(0,)),)
    if first is probes.count_events:
        return (Recording(sounds),)
    if first is probes.compare_turns:
        return (Recording((said, said)),) * 2
    if first not in (probes.listen_to, probes.listen_behind, probes.compare_recordings):
        return ()
    *places, count = map(int, value.split())
    heard = Recording((said,), sounds[0] if test in _MAY_HAVE_A_SCENE else None)
    if first is probes.listen_to and test is probes.sound:
        heard = Recording(sounds[:1])
    ignored = Recording((imagined.sound(""),))
    return tuple(heard if place in places else ignored for place in range(count))
