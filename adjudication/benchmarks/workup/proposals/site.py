"""The side and site of the disease, from the diagnosis, the findings and the captions.

A wrong side is the worst outcome, so a side is filled in only where every mention of the lesion agrees.
The history's symptoms are never read: they are often on the other side.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from adjudication.benchmarks.workup.proposals.source_fields import stated
from adjudication.benchmarks.workup.records import WorkupCase
from cases.benchmark_types import Candidate
from scoring.judging.paragraphs import sentences
from scoring.judging.reference import Place
from scoring.judging.sites.hierarchy import (
    OFFERED,
    UNPAIRED,
    VAST,
    WIDESPREAD,
    Site,
    hierarchy,
    implied_by,
    narrowest,
)
from scoring.judging.sites.reading import Role, read_place

_MOST_SENTENCES = 80
_FINDINGS_IN_HISTORY = re.compile(r"(?is)\b(?:imaging |radiologic(?:al)? )findings\s*:(.*)")
_CLAUSE_END = re.compile(r"(?i)[;•]|\b(?:but|whereas|while|however|although)\b")
_NORMAL = re.compile(
    r"(?i)\b(?:normal(?:ly)?|unremarkable|spared|intact|preserved|patent|clear|for comparison|incidental\w*"
    r"|unaffected|uninvolved|(?:is|are|was|were) not|old|remote|post-?(?:op|surg)\w*|catheter|drain|tube)\b"
)
# From here on a clause is about what the lesion does to its neighbours, or about what is not there.
_BEYOND = re.compile(
    r"(?i)\b(?:no|not|without(?! (?:iv |intravenous )?(?:contrast|gad))|negative for|mass[- ]effect|shift\w*"
    r"|herniation of the (?:unc|cing|tons)\w+|deviat\w+|displac(?:es|ing|ement)|push\w+"
    r"|compress(?:es|ing|ion of)"
    r"|effac\w+|indent\w+|abut\w+|caus(?:es|ing)|result(?:s|ing) in|secondary to|due to|exten(?:ds?"
    r"|ding|sion)"
    r"|adjacent|near|next to|compar\w+|relative to|than|contralateral|sparing|surround\w+|obstruct(?:s|ing)"
    r"|(?:supplied|fed) by|drain(?:s|ing)|mimic\w*|towards?|entrap\w+|trapp\w+|hydrocephalus"
    r"|(?:anterior|posterior|superior|inferior|medial|lateral) to)\b.*"
)
# A direction, a place on the page, a symptom, or how the picture was made.
_NO_PLACE = re.compile(
    r"(?i)\b(?:left|right|[lr])[ -]+to[ -]+(?:left|right|[lr])\b|\bto the (?:left|right)\b(?! [a-z])"
    r"|[(\[](?:(?:top|bottom|upper|lower) )?(?:left|right)[)\]]|^\W*(?:left|right)\s*[:,]"
    r"|\b(?:left|right)(?:[ -]hand)? (?:images?|panels?|pictures?|figures?|arrows?|angles?|handed)\b"
    r"|\b(?:image|panel|picture|figure)s? (?:on|to|at) the (?:left|right)\b|\b(?:was|were|been|is) left\b"
    r"|\b(?:left|right)(?:[ -]sided)?(?: [\w-]+){0,2} (?:hemi(?:par|pleg|anop)\w+|weakness|numbness"
    r"|pain|droop"
    r"|neglect|decubitus|oblique|injection|approach|midline|subfalcine)\b"
    r"|\b(?:frontal|lateral)(?: and \w+)?(?: \w+)? (?:views?|radiographs?|projections?|films?)"
    r"|\b(?:bone|lung|brain|liver|soft[- ]tissue) (?:windows?|algorithm)|\b(?:portal"
    r"|arterial)(?: venous)? phase"
    r"|\b(?:csf|fluid|muscle|gr[ae]y matter)[- ](?:signal|density|intensity)|\bfat[- ]sat\w*"
    r"|\b(?:iso|hypo|hyper)(?:intense|dense) to(?: \w+){1,2}|\barrow ?heads?|\bforeign bod\w+"
)
# Ordinary words of a report, whose stems are those of sites.
_NO_SITE = re.compile(
    r"(?i)\b(?:\w*plan(?:es?|ar)|axi(?:al|s)|cranio-?caudal\w*|cranial(?! nerve)|csf|cerebrospinal|radio|si"
    r"|global|septic|septal?|digital|tubercular|den(?:y|ies)|lad(?:y|ies)|life|rule|cost|files?"
    r"|pages?|cone|vast"
    r"|legal|army|sine|shin[ey]|colon(?:y|ies)|atrioventricular|cardiopulmonary|medullary|intracranial"
    r"|vestibular(?= schw))\b"
)
_SIDES = {
    "left": re.compile(r"(?i:\b(?:left|lt)\b)|(?<![\w/-])L\.? (?=[a-z]{3}|[A-Z]\w\w)|\bL[UL]L\b"),
    "right": re.compile(r"(?i:\bright\b)|\b[Rr]t\b|(?<![\w/-])R\.? (?=[a-z]{3}|[A-Z]\w\w)|\bR[UML]L\b"),
    "bilateral": re.compile(
        r"(?i)\b(?:bilat\w*|b/l|bi(?:frontal|temporal|parietal|occipital|thalamic|basal|hemispheric)"
        r"|both (?:\w+ )?(?!images|sequences|phases|views|studies|scans)\w+[si]\b(?<!ous))"
    ),
}
# The disease may be on the other side too, in words that `_BEYOND` would cut off.
_ALSO = re.compile(
    r"(?i)\b(?:also|another|second|additional|similar\w*|as well|smaller|lesser|and (?:an?|in|of))\b[^.;]*"
    r"\b(?:left|right|contralateral\w*|(?:opposite|other) side)\b|\bcross(?:es|ing) the midline"
    r"|\b(?:left|right|[lr])(?: ?> ?|(?: \w+){1,2} than (?:on )?(?:the )?)(?:left|right|[lr])\b"
)
_SCATTERED = re.compile(
    r"(?i)\b(?:diffuse|disseminated|multi(?:ple|focal)|metastas[ei]s|metastatic|systemic|syndrome|widespread"
    r"|\w+opathy)\b"
)
# T1 and T2 are sequences, unless the words around them say otherwise.
_LEVEL = re.compile(
    r"\b(?:[CL][1-7]|T(?:[3-9]|1[0-2])|S1(?=\s*[-/])|T[12](?=[-/]T[23]\b(?<!T1[-/]T2)| vertebra))"
    r"(?:\s?[-/\u2013]\s?[CTLS]?\d\d?)?\b"
)
# Diseases whose names hold no site, with where they can be and where they cannot.
_HOMES: tuple[tuple[re.Pattern[str], set[str], set[str]], ...] = (
    (
        re.compile(r"(?i)\b(?:\w*encephal(?:itis|opathy)|cerebritis|creutzfeldt|cjd|\w*leukodystrophy)\b"),
        {"Brain", "Spinal cord"},
        {"Cerebellopontine angle", "Extra-axial space", "Cranial nerves"},
    ),
    (
        re.compile(
            r"(?i)\b(?:(?:oligodendro|ganglio)?glioma|glioblastoma|\w*astrocytoma|\w*ependymoma"
            r"|medulloblastoma|craniopharyngioma|(?:encephalo)?myelitis|multiple sclerosis)\b"
        ),
        {"Brain", "Spine"},
        set(),
    ),
)
_MIDLINE = ("Pineal region", "Sellar region", "Corpus callosum", "Third ventricle", "Fourth ventricle")


class _Mention(NamedTuple):
    """A clause about the lesion."""

    sides: frozenset[str]
    sites: list[Site]
    level: str
    passage: str

    @property
    def regions(self) -> list[Site]:
        return list(dict.fromkeys(filter(None, map(_region_of, self.sites))))


class Guess(NamedTuple):
    side: str = ""
    region: str = ""
    substructure: str = ""
    passage: str = ""


class Sighting(NamedTuple):
    """What the rules are sure of, and what else they would offer, the likeliest first."""

    sure: Guess
    side_passage: str
    sides: dict[str, str]
    places: list[Guess]


def _region_of(site: Site) -> Site | None:
    """The nearest site around it that the editor offers as a region."""
    if OFFERED in site.signs and (
        VAST in site.signs or WIDESPREAD not in site.signs or site.name == "Spinal cord"
    ):
        return site
    if WIDESPREAD in site.signs or not site.parents:
        return None
    region = _region_of(site.parents[0])
    return region or (None if VAST in site.signs else site)


def _clauses(text: str) -> Iterator[tuple[str, str]]:
    for sentence in sentences(text)[:_MOST_SENTENCES]:
        for clause in _CLAUSE_END.split(sentence[:600]):
            if not _NORMAL.search(kept := _BEYOND.sub("", _NO_PLACE.sub(" ", clause))):
                yield kept, sentence


def _sites_in(clause: str, context: frozenset[Site] | None) -> list[Site]:
    """A name that several sites share counts only where the context has a say."""
    # The judge reads whatever follows "with" as spread, which in a report is often the finding itself.
    words = re.sub(r"(?i)\b(?:with|T[12]|[CTLS]\d\d?)\b", ",", _NO_SITE.sub(",", clause))
    found = []
    for mention in read_place(Place(region=words), context or frozenset()).mentions:
        if mention.site and mention.role in (Role.MAIN, Role.ASIDE):
            is_shared = len(hierarchy().phrases.get(tuple(sorted(mention.stems)), ())) > 1
            around = {site for site in mention.site.lineage if site.parents or site.name != "Head"}
            if not is_shared or (context and not context.isdisjoint(around)):
                found.append(mention.site)
    return found


def _mention(clause: str, passage: str, context: frozenset[Site]) -> _Mention:
    sides = frozenset(side for side, words in _SIDES.items() if words.search(clause))
    sites, level = _sites_in(clause, context), _LEVEL.search(clause)
    if level and (not sites or any(_is_spinal(site) for site in sites)):
        sites += read_place(Place(region=level[0])).sites(Role.ASIDE)[:1]
    else:
        level = None
    return _Mention(sides, narrowest(sites), level[0] if level else "", passage)


def _is_spinal(site: Site) -> bool:
    return hierarchy().sites["Spine"] in site.lineage


def _may_hold(region: Site, level: str) -> bool:
    """One clause can name both the lumbar spine and T12."""
    letter = {"Cervical spine": "C", "Thoracic spine": "T", "Lumbar spine": "L"}.get(region.name, "")
    return _is_spinal(region) and letter in level


def _findings(case: WorkupCase) -> list[str]:
    current = [unit for unit in case.evidence if not (unit.is_prior or unit.is_follow_up)]
    texts = stated(case, "findings, imaging findings, image findings, radiological findings, impression")
    texts += _FINDINGS_IN_HISTORY.findall(case.history)
    texts += [text for unit in current for text in (*unit.findings, unit.caption)]
    return list(dict.fromkeys(filter(None, texts)))


def sighting(case: WorkupCase) -> Sighting:
    own = [*_clauses(re.split(r"(?i)\b(?:with|from|after|following)\b", case.diagnosis)[0])][:1]
    told = list(dict.fromkeys(clause for text in _findings(case) for clause in _clauses(text)))
    plain = [*(clause for clause, _ in own + told), *(unit.region for unit in case.evidence)]
    context = implied_by(site for clause in plain for site in _sites_in(clause, None))
    named = _mention(own[0][0] if own else "", case.diagnosis, context)
    mentions = [_mention(*clause, context) for clause in told]
    votes = Counter(region for each in mentions for region in each.regions)
    is_scattered = bool(_SCATTERED.search(case.diagnosis))
    given = [*filter(None, map(_region_of, _sites_in(case.site.region, context)))]
    region = given[0] if given else None if case.site.region else _sure_region(named, mentions, votes)
    if is_scattered and not given and len(narrowest(votes)) > (2 if named.regions else 1):
        region = None
    if region and not (given or named.regions) and _is_foreign(region, case.diagnosis):
        region = None
    everywhere = [named, *mentions]
    ranked = dict.fromkeys([*named.regions, *(each for each, _ in votes.most_common())])
    sides = Counter(side for each in everywhere for side in sorted(each.sides))
    offered = {
        side: next(m.passage for m in everywhere if side in m.sides) for side, _ in sides.most_common()
    }
    sure = _guess(region, everywhere) if region else Guess()
    side = _sure_side(named, mentions, region, is_scattered)
    if side in ("left", "right") and not named.sides and (also := _also_elsewhere(case, side)):
        side, offered["bilateral"] = "", also
    if region and not sides and _is_midline(region, sure) and not _names_a_side(case):
        side = "midline"
    if len(sides) > 1:
        offered.setdefault("bilateral", "")
    if region and _is_unpaired(region):
        offered |= {"midline": sure.passage, "not_applicable": sure.passage}
    places = [_guess(each, everywhere) for each in ranked]
    return Sighting(sure._replace(side=side), offered.get(side, ""), offered, places)


def _sure_region(named: _Mention, mentions: list[_Mention], votes: Counter[Site]) -> Site | None:
    if named.regions:
        # A disease's name can mislead, as "nail-patella syndrome" does, so the findings must not disagree.
        region, *more = named.regions
        is_borne_out = not votes or any(each.in_line_with(region) or each.touches(region) for each in votes)
        is_borne_out |= any(each.families & region.families for each in votes)
        return region if is_borne_out and not more else None
    # A lobe says more than its hemisphere, and does not compete with it.
    narrow = Counter({region: votes[region] for region in narrowest(votes)})
    if not narrow:
        return None
    (leader, count), *others = narrow.most_common()
    first = next(each.regions for each in mentions if any(region in narrow for region in each.regions))
    is_clear = leader in first and count >= 2 * max((n for _, n in others), default=0)
    is_clear &= all(site in leader.lineage for site in named.sites if VAST in site.signs)
    return leader if is_clear and 2 * count > narrow.total() else None


def _is_foreign(region: Site, diagnosis: str) -> bool:
    """The findings are then of another disease, such as the cirrhosis behind an encephalopathy."""
    around = {site.name for site in region.lineage}
    return any(
        not around & homes or around & never for words, homes, never in _HOMES if words.search(diagnosis)
    )


def _guess(region: Site, mentions: list[_Mention]) -> Guess:
    about = [each for each in mentions if region in each.regions]
    parts = [
        site for each in about for site in each.sites if site is not region and _region_of(site) is region
    ]
    names = [site.name for site in narrowest(parts)]
    levels = [each.level for each in about if each.level and _may_hold(region, each.level)]
    # The diagnosis comes first among the mentions, and its own word stands.
    if levels:
        names = levels[:1] if mentions[0].level else list(dict.fromkeys(levels))
    elif own := [site.name for site in mentions[0].sites if site in parts]:
        names = own
    return Guess("", region.name, names[0] if len(names) == 1 else "", about[0].passage if about else "")


def _sure_side(named: _Mention, mentions: list[_Mention], region: Site | None, is_scattered: bool) -> str:
    sides = frozenset().union(*(each.sides for each in mentions))
    if named.sides:
        (side, *more), is_borne_out = named.sides, not sides or named.sides <= sides
        # "Left ventricular aneurysm" names a chamber, and no side.
        return side if not more and is_borne_out and not (region and region.name == "Heart") else ""
    if len(sides) != 1 or not region or _is_unpaired(region):
        return ""
    (side,) = sides
    is_of_the_site = any(each.sides and any(map(region.in_line_with, each.regions)) for each in mentions)
    return side if is_of_the_site and (side == "bilateral" or not is_scattered) else ""


def _also_elsewhere(case: WorkupCase, side: str) -> str:
    """The sentence that puts more of the disease on the other side, if one does."""
    for sentence in (each for text in _findings(case) for each in sentences(text)[:_MOST_SENTENCES]):
        for found in _ALSO.finditer(_NO_PLACE.sub(" ", sentence[:600])):
            named = {name for name, words in _SIDES.items() if words.search(found[0])}
            if named != {side} and not _NORMAL.search(sentence):
                return sentence
    return ""


def _is_unpaired(region: Site) -> bool:
    # The lateral ventricles and the medulla have sides that matter.
    is_sided = region.name in ("Lateral ventricle", "Brainstem")
    return not is_sided and any(UNPAIRED in site.signs for site in region.lineage)


def _is_midline(region: Site, guess: Guess) -> bool:
    return any(site.name in _MIDLINE for site in region.lineage) or guess.substructure in _MIDLINE


def _names_a_side(case: WorkupCase) -> bool:
    texts = (case.diagnosis, *_findings(case))
    return any(words.search(text) for words in _SIDES.values() for text in texts)


def with_site(case: WorkupCase) -> WorkupCase:
    site = case.site
    has_side = bool(site.side or site.side_wording)
    if has_side and site.region:
        return case
    sure = sighting(case).sure
    found = {"side": "" if has_side else sure.side}
    if not (site.region or site.substructure):
        found |= {"region": sure.region, "substructure": sure.substructure}
    found = {name: value for name, value in found.items() if value}
    wording = {"side_wording": sure.side.capitalize()} if "side" in found else {}
    return case.model_copy(update={"site": site.model_copy(update=found | wording)}).marked(*found)


def site_candidates(case: WorkupCase) -> dict[str, list[Candidate]]:
    seen, found = sighting(case), {}
    if not case.site.side:
        found["side"] = [
            Candidate(side.replace("_", " ").capitalize(), {"side": side}, passage)
            for side, passage in seen.sides.items()
        ]
    if not case.site.region:
        found["region"] = [
            Candidate(
                " · ".join(filter(None, (each.region, each.substructure))),
                {"region": each.region} | ({"substructure": each.substructure} if each.substructure else {}),
                each.passage,
            )
            for each in seen.places
        ]
    return found


def site_passages(case: WorkupCase) -> dict[str, str]:
    seen = sighting(case)
    place = seen.sure.passage
    return {"side": seen.side_passage or place, "region": place, "substructure": place}
