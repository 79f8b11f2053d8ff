"""What the words in other people's class names are known to stand for."""

import re

from punnet.core.schema import plain

# As in `RipeApple` and `ripeapple`, but not `ripened`.
_JOINED_WORDS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[Rr]ipe)(?![nd])(?=[a-z]{3})")
_RANK = re.compile(r"^\d+[-_. ]+(?=\D)")


def _any_of(words: str) -> re.Pattern[str]:
    """Finds any of the words, singular or plural. An underscore stands for an optional space."""
    return re.compile(rf"\b({'|'.join(words.split()).replace('_', ' ?')})(?:e?s)?\b")


CROP = _any_of(
    r"""
    cherry_tomato grape_tomato plum_tomato (?:bell|sweet|chill?i|hot)_pepper \w*berr(?:y|ies)
    (?:dragon|passion|star|kiwi|palm)_fruit \w+fruit \w*melon (?:custard|sugar|rose|wax)_apple
    oil_palm coffee_(?:bean|cherr(?:y|ies)) (?:cocoa|cacao)_pod acerola almond apple apricot
    aubergine avocado banana cacao cantaloupe capsicum cashew cherr(?:y|ies) chil(?:e|l?i) citrus
    clementine cocoa coconut coffee courgette cucumber \w*currant date durian eggplant feijoa fig
    gourd grape guava honeydew jujube kiwi kumquat lemon lime litchi longan loquat lychee mandarin
    mango mangosteen nectarine okra olive orange palm papaya paprika peach pear pepper persimmon
    pineapple pistachio pitaya plantain plum pomegranate pomelo pumpkin quince rambutan sapota
    soursop squash tamarillo tangerine tomate tomatillo tomato walnut zucchini
    """
)
# `b` and `l` are Laboro Tomato's big and little.
_NEUTRAL = _any_of("b l big large little small stage fruit")
_ANY_FRUIT = _any_of("fruit")
NOT_FRUIT = _any_of(
    r"""
    \w*flower flowering blossom bloom bud petal inflorescence flor fleur fiore blüte leaf leave
    leaflet foliage blatt hoja feuille stem stalk peduncle pedicel calyx sepal node shoot sucker
    branch twig cane trunk tree plant seedling vine canopy bush weed grass root truss bunch cluster
    group background bg soil ground sky wire pole post trellis pot crate basket bin marker
    ruler card person people human worker hand robot gripper bird insect bee \w*fly aphid
    mite pest trap disease blight mildew mold mould spot lesion virus point keypoint ignore
    dont_care negative other unknown non not no stolon runner tendril pistil stamen wasp moth
    spider snail slug larva caterpillar beetle scab rust canker defect crack bruise car tractor
    vehicle fence pipe shadow
    """
)
_SYNONYMS = {
    "half": _any_of("partial(?:ly)? partly semi medium mid"),
    "ripe": _any_of("(?:(?:full|fully|completely)_)?(?:ripe|riped|ripened|matured)"),
    "unripe": _any_of("(?:un|non|not)_(?:ripe|riped|ripened|matured?)"),
}


def words_of(class_name: str) -> str:
    return plain(_JOINED_WORDS.sub(" ", class_name))


def without_rank(class_name: str) -> str:
    """People number their classes so that they sort: `2_ripe`."""
    return _RANK.sub("", class_name)


def is_no_fruit(text: str) -> bool:
    """Whether a name is nothing but a word such as `leaves`, or a crop's, as `apple leaf` is."""
    word = without_crop(text)
    return bool(NOT_FRUIT.fullmatch(word)) and word not in ("no", "not", "non", "unknown")


def crop_of(class_name: str) -> str:
    """The last crop that a name holds, since an `orange tomato` is a tomato. "" for none."""
    crops = CROP.findall(words_of(class_name))
    return crops[-1].replace("ies", "y") if crops else ""


def without_crop(class_name: str) -> str:
    """What a name says beyond which fruit it is. Any such word may change its meaning."""
    words = words_of(class_name)
    if crops := list(CROP.finditer(words)):
        words = words[: crops[-1].start()] + words[crops[-1].end() :]
    return " ".join(_NEUTRAL.sub("", words).split())


def names_fruit(class_name: str) -> bool:
    """Whether a name is just a crop's, a word for any fruit, or blank."""
    is_general = not class_name or _ANY_FRUIT.search(words_of(class_name))
    return bool(is_general or crop_of(class_name)) and not without_crop(class_name)


def in_usual_words(phrase: str) -> str:
    """`partially ripened` becomes `half ripe`."""
    for usual, synonyms in _SYNONYMS.items():
        phrase = synonyms.sub(usual, phrase)
    return phrase
