"""Standardising, PCA and merging SFCM bins, as the one linear map that a head stores."""

from dataclasses import dataclass

import torch
from torch import Tensor

from painwatch.features.recipe import Recipe

_HANDCRAFTED_WEIGHT = 0.6  # against the backbone's 1


@dataclass(frozen=True)
class Projection:
    mean: Tensor  # (features,)
    scale: Tensor  # (features,)
    matrix: Tensor  # (features, components), float16 as it is stored
    pca_from: int  # the first column that is a principal component

    def __call__(self, inputs: Tensor) -> Tensor:
        return ((inputs - self.mean) * self.scale) @ self.matrix.float()


def principal_axes(centred: Tensor, count: int, generator: torch.Generator) -> Tensor:
    """(features, count), by the randomised range finder of Halko et al. (2011)."""
    count = min(count, *centred.shape)
    probes = torch.randn(len(centred), min(count + 32, *centred.shape), generator=generator)
    basis = torch.linalg.qr(centred.T @ probes.to(centred.device)).Q
    basis = torch.linalg.qr(centred.T @ (centred @ basis)).Q
    reduced = (centred @ basis).double()
    rotation = torch.linalg.eigh(reduced.T @ reduced).eigenvectors.flip(1)[:, :count]
    axes: Tensor = basis @ rotation.float()
    return axes


def joint_projection(
    sample: Tensor, handcrafted: int, width: int, components: int, generator: torch.Generator
) -> Projection:
    """One PCA over all features. `sample` holds one or two runs of `width` features a row."""
    mean, spread = sample.mean(0), sample.std(0)[:width]
    # The backbone's channels differ widely in size, so they are evened out, though not so far as
    # to blow up the dead ones.
    scale = torch.ones_like(spread)
    deep = slice(handcrafted, None)
    scale[deep] = 1 / (spread[deep] + 0.3 * spread[deep].mean()).clamp(min=1e-6)
    for block, weight in ((slice(handcrafted), _HANDCRAFTED_WEIGHT), (deep, 1.0)):
        scale[block] *= weight / _total(spread[block] * scale[block])
    scale = scale.repeat(sample.shape[1] // width)
    scale /= _total(sample.std(0) * scale)
    axes = principal_axes((sample - mean) * scale, components, generator)
    return Projection(mean, scale, axes.half(), pca_from=0)


def fused_projection(
    sample: Tensor, merge: Tensor, axes: Tensor, handcrafted: int, width: int
) -> Projection:
    """The paper's: merged handcrafted histograms beside the backbone's principal components.

    The two blocks get equal variance. `axes` spans every run's backbone features.
    """
    runs = sample.shape[1] // width
    deep = deep_columns(sample, handcrafted, width)
    matrix = torch.block_diag(*[merge] * runs, axes).half()
    matrix = matrix[torch.argsort(torch.argsort(deep.int(), stable=True))]  # back in input order
    mean, scale = sample.mean(0), torch.ones_like(sample[0])
    spread, pca_from = (sample @ matrix.float()).std(0), runs * merge.shape[1]
    blocks = [(~deep, spread[:pca_from]), (deep, spread[pca_from:])]
    blocks = [(columns, block) for columns, block in blocks if len(block)]
    for columns, block in blocks:
        scale[columns] = 1 / (_total(block) * len(blocks) ** 0.5)
    return Projection(mean, scale, matrix, pca_from)


def deep_columns(sample: Tensor, handcrafted: int, width: int) -> Tensor:
    return torch.arange(sample.shape[1], device=sample.device) % width >= handcrafted


def merge_matrix(recipe: Recipe, handcrafted: int, cell_merge: int, code_merge: int) -> Tensor:
    """Sums SFCM histograms onto a coarser grid and fewer codes: (handcrafted, merged)."""
    if handcrafted == 0 or (cell_merge, code_merge) == (1, 1):
        return torch.eye(handcrafted)
    rows, columns, codes = recipe.sfcm_rows, recipe.sfcm_columns, 8 if recipe.sfcm_signed else 4
    matrix = torch.eye(handcrafted // (rows * columns * codes))  # channels
    for cells in (rows, columns):
        matrix = torch.kron(matrix, torch.eye(cells // cell_merge).repeat_interleave(cell_merge, 0))
    return torch.kron(matrix, torch.eye(codes // code_merge).repeat(code_merge, 1))


def _total(spreads: Tensor) -> Tensor:
    return spreads.square().sum().sqrt().clamp(min=1e-9)
