from unittest.mock import Mock

import torch

from oodlens.features import store
from planted import stored


def test_a_long_pass_hands_freed_memory_back_and_a_short_one_does_not(tmp_path, monkeypatch):
    release = Mock(wraps=store.release_freed_memory)
    monkeypatch.setattr(store, "release_freed_memory", release)
    maps = torch.rand(70 * 256, 1, 2)
    features = stored(tmp_path / "maps", maps)
    assert len(list(features.sample(1000).batches())) == 4 and not release.called
    assert torch.equal(torch.cat(list(features.batches())), maps) and release.call_count == 2
