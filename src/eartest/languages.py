"""Which language a name means, and which language a text is written in."""

import re
import unicodedata
from functools import cache
from typing import Any

# A bank names these as Whisper does, so that `bank check` can compare the two.
_CODES_AND_NAMES = """
    af:afrikaans am:amharic ar:arabic as:assamese az:azerbaijani ba:bashkir be:belarusian
    bg:bulgarian bn:bengali bo:tibetan br:breton bs:bosnian ca:catalan cs:czech cy:welsh
    da:danish de:german el:greek en:english es:spanish et:estonian eu:basque fa:persian
    fi:finnish fil:tagalog fo:faroese fr:french gl:galician gu:gujarati ha:hausa haw:hawaiian
    he:hebrew hi:hindi hr:croatian ht:haitian_creole hu:hungarian hy:armenian id:indonesian
    is:icelandic it:italian ja:japanese jv:javanese ka:georgian kk:kazakh km:khmer kn:kannada
    ko:korean la:latin lb:luxembourgish ln:lingala lo:lao lt:lithuanian lv:latvian mg:malagasy
    mi:maori mk:macedonian ml:malayalam mn:mongolian mr:marathi ms:malay mt:maltese my:myanmar
    ne:nepali nl:dutch nn:nynorsk no:norwegian oc:occitan pa:punjabi pl:polish ps:pashto
    pt:portuguese ro:romanian ru:russian sa:sanskrit sd:sindhi si:sinhala sk:slovak sl:slovenian
    sn:shona so:somali sq:albanian sr:serbian su:sundanese sv:swedish sw:swahili ta:tamil
    te:telugu tg:tajik th:thai tk:turkmen tr:turkish tt:tatar uk:ukrainian ur:urdu uz:uzbek
    vi:vietnamese yi:yiddish yo:yoruba yue:cantonese zh:chinese
"""
_NAMES = dict(entry.split(":") for entry in _CODES_AND_NAMES.split())
# Corpora use these, and the library's copy of the standard is too old to have them.
_NEWER_NAMES = {"isv": "interslavic", "tok": "toki_pona"}
# What people often write, and the standards do not list. Most are the codes of countries.
_INFORMAL_CODES = {
    "cn": "zh",
    "cz": "cs",
    "dk": "da",
    "espanol": "es",
    "francais": "fr",
    "gr": "el",
    "jp": "ja",
    "ua": "uk",
}
# With one of these, a name is that of another language: French Creole is not French.
_MAKES_ANOTHER_LANGUAGE = {"ancient", "creole", "middle", "non", "not", "old", "pidgin", "sign"}
_SHORTEST_NAME = 3
_NO_LANGUAGE = ("mis", "mul", "und", "zxx")


@cache
def language_named(written: str) -> str | None:
    """The one name by which a bank knows a language, however it is written.

    Args:
        written: A name in any language or a code, perhaps with a region: `French`, `français`,
            `Canadian French`, `fra` or `fr-FR`.

    Returns:
        Its English name as a label, such as `french`, or None if it names no one language.
    """
    words = re.split(r"[\s_-]+", unicodedata.normalize("NFC", written.strip().casefold()))
    if "_".join(words) in _NAMES.values():  # So a stored bank opens without loading the library.
        return "_".join(words)
    if (label := "_".join(words)) in (*_NEWER_NAMES.values(), _with_its_code(words[-1])):
        return label
    phrase = " ".join(words)
    before_bracket, _, in_brackets = phrase.partition("(")
    code = (
        _INFORMAL_CODES.get(phrase)
        or _code_in_tag("-".join(words).partition(".")[0])  # A locale may end in ".UTF-8".
        or _code_of_name(phrase)
        or _code_of_name(f"{in_brackets} {before_bracket}")
        or _code_of_name(before_bracket)
        or _code_among_words(phrase)
    )
    return None if code is None else _name_of(code)


@cache
def language_with_code(tag: str) -> str | None:
    """The name of the language that a corpus gives by its code, such as `tay` or `sv-SE`.

    A code is never read as a name, however rare its language. `language_named` gives the result
    back unchanged, so it can be stored.
    """
    code = re.split("[_-]", tag.strip().casefold())[0]
    if known := _NAMES.get(code) or _NEWER_NAMES.get(code):
        return known
    name = _name_of(code) if _is_code(code) else None
    if name is None or name in _NAMES.values():
        return name
    is_mistaken = language_named(name) != name or _code_in_tag(name) not in (None, code)
    return _with_its_code(code) if is_mistaken else name


def wider_language(name: str) -> str:
    """A key that the forms of one language share, such as Meadow Mari and Hill Mari."""
    if name in _NAMES.values():
        return next(code for code, known in _NAMES.items() if known == name)
    from langcodes.data_dicts import MACROLANGUAGES

    last = name.rpartition("_")[2]
    is_coded = _is_code(last) and language_with_code(last) == name
    code = last if is_coded else _code_of_name(name.replace("_", " ")) or name
    return str(MACROLANGUAGES.get(code, code))


def _is_code(word: str) -> bool:
    import langcodes

    is_private = "qaa" <= word <= "qtz"
    return (
        bool(re.fullmatch("[a-z]{2,3}", word)) and not is_private and langcodes.tag_is_valid(word)
    )


def _with_its_code(code: str) -> str | None:
    """For a language whose name alone would be taken for another, which ends in its code."""
    import langcodes

    if not _is_code(code) or code in _NO_LANGUAGE:
        return None
    name = unicodedata.normalize("NFC", langcodes.get(code).language_name().casefold())
    return "_".join([*re.findall(r"[^\W_]+", name), code])


def _code_in_tag(tag: str) -> str | None:
    import langcodes

    if not langcodes.tag_is_valid(tag):
        return None
    language = langcodes.get(tag)
    code = language.language or ""
    # Most runs of three letters are the code of some small language, and a slip is likelier.
    is_usual = len(code) == 2 or code in _NAMES or _widest(code) in _NAMES
    if not is_usual and not langcodes.get(code or "und").speaking_population():
        return None
    # Any word of five to eight letters passes for a variant, as in "old-english".
    return None if language.variants else code


def _code_of_name(name: str, written_in: str | None = None) -> str | None:
    """Only whole names match. The library's own search takes "Indian English" for Hindi."""
    from language_data.names import get_trie_value, normalize_name

    key = normalize_name(name)
    if key.isascii() and len(key) < _SHORTEST_NAME:
        return None
    # English comes first, and `und` holds the names in every language.
    # `tay` is Turkish for Thai, and the code of Atayal, so it is taken for neither.
    written_in = written_in or ("en" if _is_code(key) else None)
    for names in map(_names_written_in, [written_in] if written_in else ["en", "und"]):
        if key in names:
            return str(get_trie_value(names, key))
    return None


@cache
def _names_written_in(code: str) -> Any:
    from language_data.names import load_trie
    from language_data.util import data_filename

    return load_trie(data_filename(f"trie/{code}/name_to_language.marisa"))


def _code_among_words(phrase: str) -> str | None:
    """The one well-known language in a phrase such as "Quebec French"."""
    words = set(re.findall(r"\w+", phrase))
    codes = [code for word in words if (code := _code_of_name(word, written_in="en"))]
    names = {_name_of(code) for code in codes}
    is_plain = len(names) == 1 and words.isdisjoint(_MAKES_ANOTHER_LANGUAGE)
    return codes[0] if is_plain and names <= set(_NAMES.values()) else None


def _name_of(tag: str) -> str | None:
    import langcodes

    code = langcodes.get(tag).language
    if code is None or code in _NO_LANGUAGE:
        return None
    if known := _NAMES.get(code) or _NAMES.get(_widest(code)):
        return known
    name = re.sub(r"[\s-]+", "_", langcodes.get(code).language_name().casefold())
    # A few names would be read back as another language's code: Mon as Mongolian.
    return name if _code_in_tag(name) in (None, code) else code


def _widest(code: str) -> str:
    """Egyptian Arabic is Arabic, and Bokmål is Norwegian. But only Mandarin is `chinese`."""
    from langcodes.data_dicts import MACROLANGUAGES

    family: str = MACROLANGUAGES.get(code, code)
    return code if family == "zh" and code != "cmn" else family


def language_chances(text: str) -> dict[str, float]:
    """The probability of each language, by its two-letter code."""
    return dict(_identifier().rank(text))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
