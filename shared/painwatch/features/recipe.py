"""How features are made. A bundle carries its recipe, so training and scoring cannot drift."""

from dataclasses import dataclass

from painwatch.downloads import DENSENET, RESNET

BACKBONE_WEIGHTS = {"densenet201": DENSENET, "resnet50": RESNET}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    height: int
    width: int
    alignment: str  # "spline" also evens out pose and face shape; "similarity" does not
    lighting: str  # "levelled" is grey with local contrast evened out; "colour" is as taken
    sfcm_rows: int
    sfcm_columns: int
    sfcm_signed: bool  # 8 direction codes, not 4
    sfcm_weighted: bool  # a pixel votes with its edge strength, not with 1
    backbone: str
    layer: str  # torchvision's name for it
    pool: int  # side of the squares that the layer's map is averaged over

    @property
    def sfcm_codes(self) -> int:
        return 8 if self.sfcm_signed else 4

    def __post_init__(self) -> None:
        for value, known in (
            (self.alignment, ("spline", "similarity")),
            (self.lighting, ("levelled", "colour")),
            (self.backbone, tuple(BACKBONE_WEIGHTS)),
        ):
            if value not in known:
                raise ValueError(f"{value!r} is not one of {known}")
