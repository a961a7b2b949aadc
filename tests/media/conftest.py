import pytest
from huggingface_hub import hf_hub_download

from labelkin.cli.extract import MODELS


@pytest.fixture(autouse=True)
def _with_an_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_ASSETS_CACHE", str(tmp_path / "assets"))


@pytest.fixture(scope="session")
def xclip():
    """The default video model. A mirror of the hub may lack it."""
    try:
        hf_hub_download(MODELS["video"], "model.safetensors")
    except OSError as error:
        pytest.skip(f"the model hub does not serve {MODELS['video']}: {error}")
    return MODELS["video"]
