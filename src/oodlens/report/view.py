"""What the templates of explanations need: concept links, shared pictures and charts."""

import io
import re
import statistics
from collections.abc import Iterable, Mapping

from markupsafe import Markup, escape
from PIL import Image

from oodlens.align.names import Name
from oodlens.explain.explanation import LEADING, Explanation, concept_title
from oodlens.report import plots
from oodlens.report.content import SHARES, Case, Strip
from oodlens.report.page import embed, fixed
from oodlens.report.pictures import veil


class View:
    """Each picture is embedded once, as a CSS class, however often the page shows it."""

    def __init__(
        self, cases: Iterable[Case], strips: Mapping[int, Strip], names: Mapping[int, Name]
    ) -> None:
        cases = list(cases)
        self.strips = strips
        self.names = names
        pictures = dict.fromkeys(case.picture for case in cases if case.picture)
        self._pictures = {picture: f"p{index}" for index, picture in enumerate(pictures)}
        gaps = [abs(c.explanation.typical_score - c.explanation.threshold) for c in cases]
        self.scale = statistics.median(gaps or [1])

    def css(self) -> Markup:
        rules = [
            f".c{concept}{{background-image:url({embed(strip.picture)})}}"
            for concept, strip in self.strips.items()
        ]
        for picture, name in self._pictures.items():
            width, height = Image.open(io.BytesIO(picture)).size
            rules.append(
                f".{name}{{aspect-ratio:{width}/{height};background-image:url({embed(picture)})}}"
            )
        return Markup("\n".join(rules))

    def picture(self, case: Case) -> str:
        return self._pictures[case.picture] if case.picture else "absent"

    def veil(self, explanation: Explanation, concept: int) -> str:
        return embed(veil(explanation, concept))

    def title(self, concept: int) -> str:
        return concept_title(concept, self.names)

    def origin(self, concept: int) -> str:
        """Where a concept's name is from."""
        if (name := self.names.get(concept)) is None:
            return ""
        score = "" if name.score is None else f", score {fixed(name.score)}"
        return f"name: {name.source}{score}"

    def link(self, concept: int, text: str | None = None) -> Markup:
        text = text or self.title(concept)
        if concept not in self.strips:
            return escape(text)
        link = Markup('<a href="#concept-{}" title="{}">{}</a>')
        return link.format(concept, self.origin(concept), text)

    def sentence(self, explanation: Explanation, comparison_only: bool = False) -> Markup:
        """With its concepts linked."""
        text = explanation.comparison if comparison_only else explanation.sentence
        titles = {self.title(concept): concept for concept in explanation.leading}
        parts = re.split(f"({'|'.join(map(re.escape, titles))})(?= (?:is at|at|lowers) )", text)
        return Markup().join(self.link(titles[p]) if p in titles else p for p in parts)

    def profile(self, explanation: Explanation) -> Markup:
        """The important concepts, and the class's own: a global ranking may hold none of those."""
        concepts = dict.fromkeys([*explanation.important, *explanation.characteristic[:LEADING]])
        bars = [
            plots.Bar(self.link(k), explanation.strengths[k], explanation.usual_strengths[k])
            for k in concepts
        ]
        return plots.profile_bars(bars, explanation.verdict == "OOD")

    def shares(self, explanation: Explanation) -> Markup:
        """The largest shares, then the sum of the others and the residual."""
        shares = explanation.contributions
        largest = sorted(shares, key=lambda concept: -abs(shares[concept]))[:SHARES]
        rows: list[tuple[str, float]] = [
            (self.link(concept), shares[concept])
            for concept in sorted(largest, key=shares.__getitem__)
        ]
        others = explanation.score - explanation.typical_score - explanation.residual
        others -= sum(shares[concept] for concept in largest)
        rows += [("all others", others), ("residual", explanation.residual)]
        return plots.signed_bars(rows, self.scale, muted=2)

    def gauge(self, explanation: Explanation) -> Markup:
        values = explanation.score, explanation.threshold, explanation.typical_score
        return plots.gauge(*values, self.scale)
