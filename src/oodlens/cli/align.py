"""`oodlens align`"""

from dataclasses import replace
from pathlib import Path

from oodlens.align.examples import read_examples
from oodlens.align.ontology import Ontology, read_ontology, supercategories
from oodlens.align.settings import NAMES, PAGE, Ablations, AlignSettings, Matching, whole
from oodlens.align.vocabulary import WEAK, Vocabulary, read_words
from oodlens.align.wordnet import wordnet_ontology
from oodlens.cli.config import Config, path, required_path, texts
from oodlens.cli.data import image_sets
from oodlens.data.imageset import ImageSet
from oodlens.data.probes.broden import read_broden
from oodlens.data.probes.coco import read_coco
from oodlens.data.probes.demo import read_demo
from oodlens.data.probes.masks import read_masks
from oodlens.data.probes.probe import Probe, find_label
from oodlens.data.sources import open_labelled, open_ood
from oodlens.errors import OodlensError
from oodlens.pipeline.folder import read_record
from oodlens.pipeline.workspace import Workspace


def main(config: Config, place: Workspace) -> None:
    if (place.folder / PAGE).exists():  # Its names.csv may have been edited since.
        print(f"{place.folder} is finished already.")
        return
    folder, settings = path(config["run"]), _settings(config)
    if folder is not None:
        read_record(folder)
    inside, outside = _test_images(config["data"])
    _check_request(config, settings, has_images=folder is not None or inside is not None)
    probe = _probe(config, settings.seed)
    ontology = _ontology(config, probe) if isinstance(probe, Probe) else None
    labels = probe.words if isinstance(probe, Vocabulary) else ontology.labels if ontology else ()
    settings = _with_known_labels(settings, labels)
    examples = (
        None if (root := path(config["examples"])) is None else read_examples(root, settings.seed)
    )

    # Only now, so that bad input is reported without waiting for torch.
    from oodlens.cli.models import backbone_choice, detector_choice, open_run
    from oodlens.pipeline.align import align
    from oodlens.pipeline.align_subject import classifier_subject, run_subject
    from oodlens.report.alignment import print_findings

    if folder is not None:
        subject = run_subject(open_run(folder, config), inside, outside, settings)
    else:
        detector = config["detector"]
        if not detector["name"] and not detector["_target_"]:
            detector = detector | {"name": "energy"}
        choices = backbone_choice(config["backbone"]), detector_choice(detector)
        subject = classifier_subject(*choices, inside, outside, config["data"]["split"], settings)
    print_findings(align(subject, probe, ontology, examples, settings, place.folder))
    if (place.folder / NAMES).exists():
        print(f"Names: {place.folder / NAMES}")
    print(f"Page: {place.folder / PAGE}")


def _settings(config: Config) -> AlignSettings:
    ablation, keys = config["ablation"], ("quantile", "measure", "tau", "min_support", "broadest")
    circuits = ablation["circuits"]
    if circuits is not None:
        circuits = tuple(circuits if isinstance(circuits, list) else [circuits])
    chosen = tuple(texts(ablation["directions"])), tuple(texts(ablation["labels"]))
    return AlignSettings(
        layers=tuple(texts(config["layers"])),
        random=config["random"],
        matching=Matching(**{key: config[key] for key in (*keys, "similarity")}),
        net2vec=tuple(texts(config["net2vec"])),
        ablations=Ablations(*chosen, circuits, ablation["controls"]),
        test_images=config["test_images"],
        seed=config["seed"],
        cache_dir=path(config["cache_dir"]),
    )


def _check_request(config: Config, settings: AlignSettings, has_images: bool) -> None:
    name, ablations = config["probe"]["name"], settings.ablations
    has_model = config["backbone"]["name"] or config["backbone"]["_target_"]
    if config["run"] is None and (name == "siglip" or not has_model):
        other = "" if name == "siglip" else ", or backbone=NAME for a classifier's units"
        required_path(None, f"run=DIR, the output folder of `oodlens train`{other}")
    if config["run"] is not None and config["backbone"]["name"]:
        raise OodlensError(
            "A run brings its own backbone. Give run=DIR or backbone=NAME, not both."
        )
    if name is None and (ablations.labels or not (config["examples"] or ablations.directions)):
        required_path(None, "probe=coco, broden, masks or demo, or without masks probe=siglip")
    needing = {
        "ontology": config["ontology"],
        "net2vec": settings.net2vec,
        "ablation.circuits": ablations.circuits,
    }
    for key, value in needing.items():
        if value and name in (None, "siglip"):
            raise OodlensError(f"{key} needs masks. Add probe=coco, broden, masks or demo.")
    if ablations.asked and not has_images:
        raise OodlensError(
            "Ablation needs labelled images. Add data.id=DIR 'data.ood=[DIR]', or data=demo."
        )


def _test_images(data: Config) -> tuple[ImageSet | None, tuple[ImageSet, ...]]:
    if data["name"] == "demo":
        sets = image_sets(data)
        return sets.id, sets.ood
    root, ood = path(data["root"]), texts(data["ood"])
    inside = None if data["id"] is None else open_labelled(str(data["id"]), root)
    return inside, open_ood(ood, root) if ood else ()


def _probe(config: Config, seed: int) -> Probe | Vocabulary | None:
    keys = config["probe"]
    name, root, count = keys["name"], path(keys["root"]), keys["count"]
    if count is not None or name == "demo":
        whole("probe.count", count, 1)
    if name == "siglip":
        words, tau = read_words(path(keys["vocabulary"])), config["tau"]
        return Vocabulary(words, str(path(keys["model"])), WEAK if tau is None else tau)
    if name == "demo":
        return read_demo(count, seed)
    if name == "coco":
        files = [Path(each).expanduser() for each in texts(keys["annotations"])]
        return read_coco(root, files).sample(count, seed)
    if name == "masks":
        parts = (path(keys[key]) for key in ("images", "masks", "labels"))
        return read_masks(root, *parts).sample(count, seed)
    return read_broden(root).sample(count, seed) if name == "broden" else None


def _ontology(config: Config, probe: Probe) -> Ontology:
    if (choice := config["ontology"]) is None:
        return Ontology(probe.kinds)
    if choice == "coco":
        return supercategories(probe)
    if choice == "wordnet":
        root = required_path(config["wordnet"]["root"], "wordnet.root=DIR")
        return wordnet_ontology(probe, root, path(config["wordnet"]["senses"]))
    if not (file := Path(str(choice)).expanduser()).is_file():
        raise OodlensError(f"The ontology {file} is not a file. Use coco, wordnet or a CSV file.")
    return read_ontology(file, probe.kinds)


def _with_known_labels(settings: AlignSettings, labels: tuple[str, ...]) -> AlignSettings:
    def spelled(names: tuple[str, ...], key: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(find_label(name, labels, key) for name in names))

    ablated = spelled(settings.ablations.labels, "ablation.labels")
    ablations = replace(settings.ablations, labels=ablated)
    return replace(settings, net2vec=spelled(settings.net2vec, "net2vec"), ablations=ablations)
