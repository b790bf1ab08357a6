"""`painwatch download`."""

from argparse import Namespace

from painwatch.downloads import ASSETS, RESNET, cache_folder, fetch


def run(args: Namespace) -> int:
    for asset in ASSETS:
        if asset is not RESNET:  # only the experiments use it
            fetch(asset)
    print(cache_folder())
    return 0
