"""Cut a classifier at a layer, and prove that nothing passes around the cut."""

import difflib
from collections import Counter
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlens.backbones.head import Head, MeanPool, Tail
from oodlens.backbones.layout import Layout
from oodlens.backbones.modules import copied
from oodlens.backbones.preprocessing import Preprocessing
from oodlens.backbones.split import SplitClassifier
from oodlens.backbones.tracing import Placeholder, input_of, main_tensor, record, skippable
from oodlens.errors import OodlensError

_LISTED = 8


def cut(model: nn.Module, layer: str | None, preprocessing: Preprocessing) -> SplitClassifier:
    """Split a copy of the model. Without a layer, take the last one whose patches all matter."""
    return Cutter(model, preprocessing).cut(layer)


def verify(classifier: SplitClassifier, pixels: Tensor) -> None:
    """Check on real images that h(φ(x)) is the model's output."""
    Cutter(classifier.model, classifier.preprocessing, pixels).cut(classifier.layer)


class Cutter:
    """A frozen copy of a model and one recorded pass, from which any number of cuts are made."""

    @torch.no_grad()
    def __init__(
        self, model: nn.Module, preprocessing: Preprocessing, pixels: Tensor | None = None
    ) -> None:
        if not isinstance(model, nn.Module) or isinstance(model, torch.jit.ScriptModule):
            raise OodlensError(
                f"The model is a {type(model).__name__}. Give a plain torch.nn.Module, "
                "neither scripted nor exported."
            )
        self.model = copied(model).cpu().float().eval().requires_grad_(False)
        self.preprocessing = preprocessing
        self.pixels = _test_pattern(preprocessing.shape) if pixels is None else pixels
        self.inputs = preprocessing.normalise(self.pixels).contiguous()
        self.model.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
        try:
            self.calls, output = record(self.model, self.inputs)
        except (RuntimeError, AssertionError, ValueError, TypeError) as error:
            raise OodlensError(
                f"The model fails on RGB images of {preprocessing.shape} pixels "
                f"({str(error).splitlines()[0]}). Check the preprocessing's size."
            ) from error
        self.result = main_tensor(output)
        if not isinstance(self.result, Tensor) or self.result.shape[:-1] != (len(self.inputs),):
            raise OodlensError("The model must return one row of class scores per image.")
        if not self.result.isfinite().all():
            raise OodlensError("The model's output is not finite. Check its weights.")
        self.counts = Counter(call.name for call in self.calls)
        self.end, self.logits = self._last_linear()
        if (
            isinstance(output, tuple | list)
            and len(output) > 1
            and self.end not in self._linears()[-1:]
        ):
            raise OodlensError(
                f"The model returns {len(output)} values, and the first is not its last linear "
                "layer's. Wrap it in a module that returns the logits alone."
            )
        self.channels_last = self._try_channels_last()

    def cut(self, layer: str | None) -> SplitClassifier:
        if layer is None:
            if (classifier := next(self.working(), None)) is None:
                raise OodlensError(
                    "No layer of the model gives a feature map that all information passes "
                    "through. Wrap its feature extractor in one submodule, and name that."
                )
            return classifier
        if layer not in self.counts:
            close = difflib.get_close_matches(layer, self.counts, 1)
            hint = f" (did you mean '{close[0]}'?)" if close else ""
            problem = f"The model runs no layer '{layer}'{hint}."
        elif (classifier := self._attempt(layer)) is not None:
            return classifier
        else:
            problem = f"The model cannot be cut at '{layer}': the rest does not give its output."
        names = [each.layer for each, _ in zip(self.working(), range(_LISTED), strict=False)]
        raise OodlensError(f"{problem}\nLayers that work: {', '.join(names) or 'none'}.")

    def working(self) -> Iterator[SplitClassifier]:
        """Cuts with a spatial map, from the last to the first, without those that repeat one."""
        previous = None
        for call in reversed(self.calls):
            output = main_tensor(call.output)
            if not isinstance(output, Placeholder) or len(output.shape) < 3:
                continue
            classifier = self._attempt(call.name)
            if classifier is None or classifier.layout.patches == 1:
                continue
            maps = classifier.features(self.pixels)
            repeats = previous is not None and _same(maps, previous)
            previous = maps
            if not repeats and _patches_matter(classifier, maps):
                yield classifier

    @torch.no_grad()
    def _attempt(self, layer: str) -> SplitClassifier | None:
        names = [call.name for call in self.calls]
        output = main_tensor(self.calls[names.index(layer)].output)
        if (
            self.counts[layer] > 1
            or not isinstance(output, Placeholder)
            or not 2 <= len(output.shape) <= 4
            or (self.end and names.index(self.end) <= names.index(layer))
        ):
            return None
        image = self.preprocessing.shape
        layout = Layout.infer(output.shape[1:], image)
        skipped = skippable(self.calls, layer)
        tail = Tail(self.model, layer, self.end, skipped, layout, image, self.channels_last)
        head = Head(tail, self.model.get_submodule(self.end) if self.end else nn.Identity(), False)
        classifier = SplitClassifier(
            self.model, layer, layout, head, self.preprocessing, self.channels_last
        )
        try:
            maps = classifier.features(self.pixels)
            # One image alone also shows that the batch size is not baked in.
            if not (_same(head.logits(maps), self.logits) and len(head.logits(maps[:1])) == 1):
                return None
        except (RuntimeError, AssertionError, ValueError, IndexError):
            return None
        # Noise, so that a head is not taken for an average on maps that happen to be flat.
        noise = torch.randn(maps.shape, generator=torch.Generator().manual_seed(0))
        maps = maps + noise * maps.std()
        embeddings = tail(maps)
        head.averages = _same(tail(maps.mean(1, keepdim=True)), embeddings, 1e-4)
        if head.averages and _same(maps.mean(1), embeddings, 1e-4):
            head.trunk = MeanPool()
        return classifier

    def _linears(self) -> list[str]:
        """The linear layers that run once, in their order."""
        once = (call.name for call in self.calls if self.counts[call.name] == 1)
        return [name for name in once if isinstance(self.model.get_submodule(name), nn.Linear)]

    def _last_linear(self) -> tuple[str | None, Tensor]:
        """The layer that gives the logits, and the logits: a softmax or sigmoid is taken off."""
        for name in reversed(self._linears()):
            module = self.model.get_submodule(name)
            if module.out_features == self.result.shape[1]:
                logits = module(input_of(self.model, name, self.inputs))
                endings = logits, logits.softmax(-1), logits.log_softmax(-1), logits.sigmoid()
                if any(_same(ending, self.result) for ending in endings):
                    return name, logits
        totals = self.result.sum(1), self.result.exp().sum(1)
        if any(_same(total, torch.ones_like(total)) for total in totals):
            raise OodlensError(
                "The model ends in a softmax that does not directly follow a linear layer, so its "
                "logits cannot be found. Give the model without that softmax."
            )
        return None, self.result

    def _try_channels_last(self) -> bool:
        self.model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        try:
            self.model(self.inputs.contiguous(memory_format=torch.channels_last))
        except RuntimeError:  # A `view` that needs the usual order in memory.
            self.model.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
            return False
        return True


@torch.no_grad()
def _patches_matter(classifier: SplitClassifier, maps: Tensor) -> bool:
    """False after a transformer's last block, where only the class token is read."""
    if not (prefix := classifier.layout.prefix):
        return True
    changed = torch.cat([maps[:, :prefix], maps[:, prefix:].flip(0)], 1)
    return not torch.equal(classifier.head.embed(changed), classifier.head.embed(maps.clone()))


def _same(first: Tensor, second: Tensor, tolerance: float = 1e-3) -> bool:
    if first.shape != second.shape:
        return False
    return bool((first - second).abs().max() <= tolerance * second.abs().max())


def _test_pattern(shape: tuple[int, int]) -> Tensor:
    """Two images of coloured blobs and grain."""
    generator = torch.Generator().manual_seed(0)
    blobs = F.interpolate(torch.rand(2, 3, 6, 6, generator=generator), shape, mode="bilinear")
    return 0.8 * blobs + 0.2 * torch.rand(blobs.shape, generator=generator)
