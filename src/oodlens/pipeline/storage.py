"""Write a run to its folder, and open it again. No file holds pickled or importable code."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from oodlens.backbones import zoo
from oodlens.backbones.backbone import CUSTOM, model_for
from oodlens.backbones.cutting import cut
from oodlens.backbones.fitting import blank_head, fitted_part
from oodlens.backbones.preprocessing import Preprocessing
from oodlens.backbones.split import SplitClassifier
from oodlens.backbones.weights import load_weights
from oodlens.concepts.model import ConceptModel
from oodlens.concepts.worlds import Worlds
from oodlens.detectors.base import Detector
from oodlens.detectors.judge import restored_judge
from oodlens.detectors.registry import DetectorChoice
from oodlens.errors import OodlensError
from oodlens.explain.explainer import Explainer
from oodlens.explain.importance import Importance
from oodlens.explain.profiles import Profiles
from oodlens.explain.standin import StandIn
from oodlens.files import read_json, write_bytes
from oodlens.metrics.observations import Thresholds
from oodlens.pipeline.folder import BACKBONE, METRICS, MODEL, read_record
from oodlens.pipeline.run import StoredRun, best_device


def save_model(run: StoredRun) -> None:
    explainer, backbone = run.explainer, run.record["backbone"]
    judge = explainer.worlds.judge
    fitted = backbone["head"] != "keep"
    groups = {
        "concepts": explainer.worlds.model.state_dict(),
        "head": fitted_part(judge.head).state_dict() if fitted else {},
        "detector": judge.detector.state_dict(),
        "example": {"maps": judge.example, "scores": judge.scores([judge.example])},
        "standin": vars(explainer.standin),
        "profiles": vars(explainer.profiles),
        "importance": vars(explainer.importance),
    }
    tensors = {f"{group}.{name}": t for group, part in groups.items() for name, t in part.items()}
    write_tensors(run.folder / MODEL, tensors)
    if not backbone["public"]:
        write_tensors(run.folder / BACKBONE, run.classifier.model.state_dict())


def load_run(
    folder: Path, module: nn.Module | None = None, detector: Detector | None = None
) -> StoredRun:
    """`module` and `detector` stand for a custom model and detector, and get the run's state."""
    folder = folder.expanduser().absolute()
    record = read_record(folder)
    device = best_device()
    tensors = {name: t.to(device) for name, t in read_tensors(folder / MODEL).items()}
    described = record["detector"]
    if described["custom"] and detector is None:
        raise OodlensError(
            f"This run uses the custom detector {described['name']}, and a run never imports code. "
            "Name it again as for training (detector=…), or pass detector= to oodlens.load."
        )
    own = detector if described["custom"] else None
    detector = DetectorChoice(described["name"], described["options"], own).create().to(device)
    classifier = _load_classifier(folder, record["backbone"], module).to(device)
    example = group(tensors, "example")
    if (kind := record["backbone"]["head"]) != "keep":
        classifier.head = blank_head(classifier.head, kind, example["maps"], len(record["classes"]))
        fitted_part(classifier.head).load_state_dict(group(tensors, "head"))
    judge = restored_judge(classifier.head, detector, group(tensors, "detector"), **example)
    if judge is None:
        raise OodlensError(
            "The model or detector does not give the scores that this run was made with. Pass in "
            "the same ones, and keep all that a custom detector's `fit` learns in tensors."
        )
    explainer = Explainer(
        Worlds(judge, ConceptModel.from_state(group(tensors, "concepts")).to(device)),
        tuple(record["classes"]),
        Thresholds(**record["thresholds"]),
        StandIn(**group(tensors, "standin")),
        Profiles(**group(tensors, "profiles")),
        Importance(**group(tensors, "importance")),
    )
    return StoredRun(folder, record, read_json(folder / METRICS), classifier, explainer)


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    order = torch.contiguous_format
    write_bytes(
        path, save({k: t.detach().cpu().clone(memory_format=order) for k, t in tensors.items()})
    )


def read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        return load_file(path)
    except (FileNotFoundError, SafetensorError):
        raise OodlensError(
            f"{path} is missing or damaged. Copy the whole run folder again."
        ) from None


def group(tensors: Mapping[str, Tensor], name: str) -> dict[str, Tensor]:
    prefix = f"{name}."
    return {key.removeprefix(prefix): t for key, t in tensors.items() if key.startswith(prefix)}


def _load_classifier(
    folder: Path, described: Mapping[str, Any], module: nn.Module | None
) -> SplitClassifier:
    name, library, public = described["name"], described["library"], described["public"]
    weights = {} if public else read_tensors(folder / BACKBONE)
    if public:
        module = zoo.create_model(library, name, True, None, described["args"])
    elif library != CUSTOM:
        module = model_for(weights, library, name, described["args"])
    elif module is None:
        raise OodlensError(
            f"This run uses the custom model {name}, and a run never imports code. Name its "
            "factory again as for training (backbone._target_=…), or pass model= to oodlens.load."
        )
    if not public:
        load_weights(module, weights, folder / BACKBONE)
    classifier = cut(module, described["layer"], Preprocessing(**described["preprocessing"]))
    if classifier.weights_hash != described["sha256"]:
        raise OodlensError(
            f"The weights of {name} are not those that the run in {folder} was made with. "
            "Restore them, or train again."
        )
    return classifier
