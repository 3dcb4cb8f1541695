"""The baselines: the paper's method as one would first write it in PyTorch."""

import itertools

import timm
import torch
import torch.nn.functional as F
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset

WORKERS = 2


class Photos(Dataset):
    def __init__(self, paths, model):
        self.paths = paths
        self.transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(Image.open(self.paths[index]).convert("RGB")), index


def backbone():
    return timm.create_model("resnet18.a1_in1k", pretrained=True).eval()


@torch.no_grad()
def features(model, images):
    return model.forward_features(images).flatten(2).transpose(1, 2)


def extract(model, paths):
    loader = DataLoader(Photos(paths, model), 32, num_workers=WORKERS)
    return torch.cat([features(model, images) for images, _ in loader])


def endless(model, paths, size):
    loader = DataLoader(Photos(paths, model), size, shuffle=True, drop_last=True)
    return itertools.chain.from_iterable(itertools.repeat(loader))


class Learner(nn.Module):
    """Eq. 7 for Energy, starting from the same weights as ours."""

    def __init__(self, reference):
        super().__init__()
        model = reference.model
        self.concepts = nn.Parameter(model.directions.detach().clone())
        self.g = nn.Sequential(nn.Linear(100, 500), nn.ReLU(), nn.Linear(500, 512))
        self.g[0].load_state_dict(model.first.state_dict())
        self.g[2].load_state_dict(model.second.state_dict())
        self.optimizer = torch.optim.Adam(self.parameters(), 0.01)
        self.head, self.threshold = reference.judge.head.output, reference.objective.threshold

    def loss(self, phi, labels):
        """Without auxiliary maps after the labelled ones, the baseline row of Table 1."""
        n, c = len(labels), F.normalize(self.concepts, dim=0)
        v = phi @ c
        phi_hat = self.g(v)
        logits = self.head(phi_hat.mean(1))
        cosines = (v[:n] / phi[:n].norm(dim=2, keepdim=True)).flatten(0, 1)
        r_expl = cosines.topk(10, dim=0).values.mean() - (c.T @ c - torch.eye(100)).mean()
        loss = F.cross_entropy(logits[:n], labels) - 10 * r_expl
        if len(phi) == n:
            return loss
        score = self.head(phi.mean(1)).logsumexp(1)
        errors = (logits.logsumexp(1) - score) ** 2
        j_norm = F.mse_loss(phi_hat[:n], phi[:n], reduction="sum") / n
        pooled = (0.001 * (v.abs() / 0.001).logsumexp(1)).double()
        groups = pooled[score >= self.threshold], pooled[score < self.threshold]
        scatter = sum((each - each.mean(0)).T @ (each - each.mean(0)) for each in groups)
        gap = groups[0].mean(0) - groups[1].mean(0)
        j_sep = gap @ torch.linalg.solve(scatter, gap)
        return loss + errors[:n].mean() + errors[n:].mean() + 0.1 * j_norm - 50 * j_sep

    def step(self, phi, labels):
        self.optimizer.zero_grad()
        self.loss(phi, labels).backward()
        self.optimizer.step()


def loop_step(reference, with_auxiliary=True):
    """One step of the paper's loop, which decodes its images and runs the backbone on them."""
    model, learner, splits = backbone(), Learner(reference), reference.splits
    size = reference.data.schedule.batch_size
    inside = endless(model, splits.train.images.paths, size)
    outside = endless(model, splits.aux_train.images.paths, size)

    def step():
        images, indices = next(inside)
        images = torch.cat([images, next(outside)[0]]) if with_auxiliary else images
        phi = torch.cat([features(model, part) for part in images.split(32)])
        learner.step(phi, splits.train.labels[indices])

    return step
