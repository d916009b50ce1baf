"""The licence under which mixed audio can be passed on, given the licences of its clips.

Mixing adapts a clip, so what matters is the licence that each clip allows an adaptation to have.
"""

import re
from collections.abc import Iterable
from enum import Flag, auto
from typing import NamedTuple

UNSTATED = "NOASSERTION"  # SPDX's word for a licence that nobody gave.
OTHER = "other"  # The hub's word for terms that are not one standard licence.
_AND = re.compile(r"\s+AND\s+", re.IGNORECASE)
_NAMES_SHOWN = 5


class _Demand(Flag):
    NOTHING = 0
    CREDIT = auto()
    SHARE_ALIKE = auto()
    NON_COMMERCIAL = auto()
    NO_DERIVATIVES = auto()
    NO_REHOSTING = auto()
    UNKNOWN = auto()
    # It is known, but allows no adaptation under a Creative Commons 4.0 licence.
    OWN_TERMS = auto()


_BY_NAME = {
    **dict.fromkeys(("CC0", "CC0-1.0", "CC-0", "PUBLIC-DOMAIN"), _Demand.NOTHING),
    **dict.fromkeys(("MIT", "BSD", "BSD-2-CLAUSE", "BSD-3-CLAUSE"), _Demand.CREDIT),
    "BSD-STYLE,-SEE-NOTICES.TXT": _Demand.CREDIT,
    "ODC-BY-1.0": _Demand.CREDIT | _Demand.OWN_TERMS,
    "LICENSEREF-NO-REHOSTING": _Demand.NO_REHOSTING | _Demand.OWN_TERMS,
    # Whole copies may be passed on only non-commercially, and no part may be used in advertising.
    "LICENSEREF-SAMPLING-PLUS-1.0": _Demand.NON_COMMERCIAL | _Demand.OWN_TERMS,
}
_CREATIVE_COMMONS = re.compile(
    r"(?:CC-?|HTTPS?://CREATIVECOMMONS\.ORG/LICENSES/)"
    r"BY(?P<nc>-NC)?(?:(?P<sa>-SA)|(?P<nd>-ND))?(?:[-/](?P<version>[1-4])(?:\.\d)?)?/?"
)
_SAYS_NON_COMMERCIAL = re.compile(r"\bNC\b|NON-?COMMERCIAL")
_WARNINGS = {
    _Demand.NON_COMMERCIAL: "Some of this audio is for non-commercial use only ({}).",
    _Demand.NO_REHOSTING: "Some of this audio may not be re-hosted ({}). Do not upload it.",
    _Demand.NO_DERIVATIVES: "Some of this audio may not be shared once it is mixed ({}).",
    _Demand.UNKNOWN: (
        "Some of this audio has no licence, or one that eartest does not know ({}). "
        "Check its terms before you share it."
    ),
}
_CONFLICT = (
    "Non-commercial audio is mixed with share-alike audio (CC BY-SA, as the bundled questions "
    "are), which may be shared only on terms that permit commercial use. No one licence satisfies "
    "both, so share the mixed audio only with the owners' permission."
)


class Licensing(NamedTuple):
    """What the licences of some clips come to.

    Attributes:
        licence: An SPDX id that all of them allow, or `other` if there is none.
        warnings: What someone who wants to use or share the audio has to know.
    """

    licence: str
    warnings: list[str]


def joined(licences: Iterable[str]) -> str:
    """Licences that all apply, as one SPDX expression."""
    return " AND ".join(_names(licences))


def licensing_of(licences: Iterable[str]) -> Licensing:
    """`licences` holds an SPDX expression, a user's own words or nothing, for each clip."""
    demands = {name: _demands_of(name) for name in _names(licences)}
    warnings = []
    for demand, sentence in _WARNINGS.items():
        if names := [name for name in demands if demand in demands[name]]:
            warnings.append(sentence.format(_listed(names)))
    together = _Demand.NOTHING
    for demand in demands.values():
        together |= demand
    needs_commercial_use = any(
        _Demand.SHARE_ALIKE in demand and _Demand.NON_COMMERCIAL not in demand
        for demand in demands.values()
    )
    if needs_commercial_use and _Demand.NON_COMMERCIAL in together:
        return Licensing(OTHER, [*warnings, _CONFLICT])
    return Licensing(_licence_that_meets(together) if demands else OTHER, warnings)


def _names(licences: Iterable[str]) -> list[str]:
    names = (name for expression in set(licences) for name in _AND.split(expression))
    return sorted({" ".join(name.split()) or UNSTATED for name in names})


def _demands_of(name: str) -> _Demand:
    key = re.sub(r"[ _-]+", "-", name.upper())
    if key in _BY_NAME:
        return _BY_NAME[key]
    match = _CREATIVE_COMMONS.fullmatch(key)
    if match is None:
        says_so = _SAYS_NON_COMMERCIAL.search(key)
        return _Demand.UNKNOWN | (_Demand.NON_COMMERCIAL if says_so else _Demand.NOTHING)
    demands = _Demand.CREDIT
    if match["nc"]:
        demands |= _Demand.NON_COMMERCIAL
    if match["nd"]:
        demands |= _Demand.NO_DERIVATIVES
    if match["sa"]:
        demands |= _Demand.SHARE_ALIKE
        if match["version"] in (None, "1"):  # Only from 2.0 on may a later version be used.
            demands |= _Demand.OWN_TERMS
    return demands


def _licence_that_meets(demands: _Demand) -> str:
    if demands & (_Demand.UNKNOWN | _Demand.OWN_TERMS | _Demand.NO_DERIVATIVES):
        return OTHER
    if not demands:
        return "CC0-1.0"
    non_commercial = "-NC" if _Demand.NON_COMMERCIAL in demands else ""
    share_alike = "-SA" if _Demand.SHARE_ALIKE in demands else ""
    return f"CC-BY{non_commercial}{share_alike}-4.0"


def _listed(names: list[str]) -> str:
    shown = ["none stated" if name == UNSTATED else name for name in names[:_NAMES_SHOWN]]
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(shown) + more
