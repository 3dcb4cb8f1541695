"""The user's choice of classifier, opened and cut."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from oodlens.backbones import zoo
from oodlens.backbones.cutting import cut
from oodlens.backbones.preprocessing import Preprocessing
from oodlens.backbones.split import SplitClassifier
from oodlens.backbones.weights import load_weights, read_weights, without_prefix
from oodlens.errors import OodlensError

log = logging.getLogger(__name__)

HEADS = ("fit", "keep", "maxpool")
CUSTOM = "custom"


@dataclass(frozen=True)
class BackboneChoice:
    """A model by `name`, or the user's own `module`. None leaves a field to its default."""

    name: str = "resnet18.a1_in1k"
    library: str = "timm"
    module: nn.Module | None = None
    args: Mapping[str, Any] = field(default_factory=dict)
    pretrained: bool = True
    weights: Path | None = None
    layer: str | None = None
    head: str | None = None
    classes: Sequence[str] | None = None
    preprocessing: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Backbone:
    """`public` weights can be fetched again by name; any others are stored with a run."""

    classifier: SplitClassifier
    name: str
    library: str
    args: dict[str, Any]
    public: bool
    head: str
    outputs: int
    classes: tuple[str, ...] | None

    def describe(self) -> dict[str, Any]:
        """What a run records in order to open the same classifier again."""
        return {
            "name": self.name,
            "library": self.library,
            "args": self.args,
            "public": self.public,
            "sha256": self.classifier.weights_hash,
            "layer": self.classifier.layer,
            "head": self.head,
            "outputs": self.outputs,
            "grid": list(self.classifier.layout.grid),
            "preprocessing": asdict(self.classifier.preprocessing),
        }


def open_backbone(choice: BackboneChoice) -> Backbone:
    own = choice.module is not None or choice.weights is not None
    head = choice.head or ("keep" if own else "fit")
    if head not in HEADS:
        raise OodlensError(f"Unknown backbone.head '{head}'. Use {', '.join(HEADS)}.")
    model, preprocessing = open_model(choice)
    classifier = cut(model, choice.layer, preprocessing)
    example = classifier.features(classifier.preprocessing.blank())
    outputs = classifier.head.logits(example).shape[1]
    public = choice.pretrained and not own and choice.name != zoo.TINY
    classes = choice.classes
    if classes is None and public and outputs == 1000:
        classes = zoo.imagenet_classes()
    if head == "keep" and outputs < 2:
        raise OodlensError("The model has one output. Detectors need a logit for each class.")
    if head == "keep" and classes is not None and not len(set(classes)) == len(classes) == outputs:
        raise OodlensError(
            f"The model has {outputs} outputs, but {len(set(classes))} distinct class names are "
            "given. List each class once, in the order of the outputs."
        )
    library = choice.library if choice.module is None else CUSTOM
    name = choice.name if choice.module is None else type(choice.module).__name__
    names = None if classes is None else tuple(classes)
    if head == "keep" and isinstance(classifier.head.output, nn.Identity):
        log.warning(
            "The model's output is not that of a linear layer, so detectors that read an embedding "
            "get the output itself. If it is rescaled, fold that into the last linear layer."
        )
    return Backbone(classifier, name, library, dict(choice.args), public, head, outputs, names)


def open_model(choice: BackboneChoice) -> tuple[nn.Module, Preprocessing]:
    """The whole model with its weights, and its preprocessing."""
    weights = None if choice.weights is None else read_weights(choice.weights)
    model, library, name = choice.module, choice.library, choice.name
    if model is not None:
        library = name = CUSTOM
    elif weights is None:
        model = zoo.create_model(library, name, choice.pretrained, None, choice.args)
    else:
        model = model_for(weights, library, name, choice.args)
        if hasattr(model, "transform_input") and "transform_input" not in choice.args:
            log.warning(
                "If these weights were fine-tuned from torchvision's, the model rescales its "
                "input: add +backbone.args.transform_input=true."
            )
    if weights is not None:
        load_weights(model, weights, choice.weights)
    usual = zoo.usual_preprocessing(library, name, model)
    given = {key: value for key, value in choice.preprocessing.items() if value is not None}
    if "size" in given:
        given.setdefault("resize", None)
    return model, replace(usual, **given)


def model_for(
    weights: Mapping[str, Tensor], library: str, name: str, args: Mapping[str, Any]
) -> nn.Module:
    """The named architecture, with as many outputs as the weights have. They are not loaded."""
    model = zoo.create_model(library, name, False, None, args)
    key, last = list(model.named_parameters())[-1]
    found = without_prefix(weights, model).get(key)
    if found is None or len(found) == len(last):
        return model
    return zoo.create_model(library, name, False, len(found), args)
