"""The build's changes to LiteRT. `make check-arm64` shows that they work."""

import pytest

from painwatch_ops.deploy.layers.build_layer import (
    LayerError,
    allow_older_libstdcxx,
    restore_xnnpack,
)

LISTS = b"/sys/devices/system/cpu/possible\0/sys/devices/system/cpu/present\0"
AS_EXPECTED = {"libLiteRt.so": LISTS, "libpywrap_litert_common.so": LISTS}


def layer_of(folder, libraries, version="2.4.1"):
    (folder / f"python/ai_edge_litert-{version}.dist-info").mkdir(parents=True)
    (folder / "python/ai_edge_litert").mkdir()
    for name, data in libraries.items():
        (folder / "python/ai_edge_litert" / name).write_bytes(data)
    return folder


@pytest.mark.parametrize(
    "change",
    [
        {"libLiteRt.so": b"reads something else"},
        {"libLiteRt.so": b"/sys/devices/system/cpu/%s\0"},
        {"libNew.so": LISTS},
    ],
)
def test_a_litert_that_reads_the_cpus_another_way_fails_the_build(change, tmp_path):
    restore_xnnpack(layer_of(tmp_path / "old", AS_EXPECTED))
    with pytest.raises(LayerError, match="without XNNPACK"):
        restore_xnnpack(layer_of(tmp_path / "new", AS_EXPECTED | change))


@pytest.mark.parametrize(("version", "cause"), [("9.0", "readelf"), ("2.4.1", "exactly once")])
def test_a_litert_with_unknown_needs_of_libstdcxx_fails_the_build(version, cause, tmp_path):
    with pytest.raises(LayerError, match=cause):
        allow_older_libstdcxx(layer_of(tmp_path, AS_EXPECTED, version))
