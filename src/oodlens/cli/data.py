"""The `data` group, as image sets."""

from dataclasses import replace

from oodlens.cli.config import Config, path, texts
from oodlens.data.demo import demo_sets
from oodlens.data.sources import ImageSets, open_sets
from oodlens.errors import OodlensError


def image_sets(data: Config) -> ImageSets:
    root, ood = path(data["root"]), texts(data["ood"])
    aux = None if data["aux"] is None else str(data["aux"])
    if data["name"] == "demo":
        if data["id"] is not None:
            raise OodlensError("data.id is set, but the data is the demo. Add data=folders.")
        demo = demo_sets(data["images_per_class"])
        if aux is None and not ood:
            return demo
        return replace(open_sets(demo.id, aux or demo.aux, ood or demo.ood, root), name=demo.name)
    if data["id"] is None:
        raise OodlensError("data.id is missing. Give data.id=DIR, with a folder for each class.")
    if data["name"] != "folders" and root is None:
        raise OodlensError(
            f"data={data['name']} needs data.root=DIR, the folder that `oodlens download` fills."
        )
    return open_sets(str(data["id"]), aux, ood, root)
