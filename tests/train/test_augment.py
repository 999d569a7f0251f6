import itertools

import pytest
import torch

from surefoot.train.augment import crop_and_flip


@pytest.mark.parametrize("flip", [False, True])
def test_gives_every_crop_of_the_image_and_nothing_else(flip):
    torch.manual_seed(0)
    images = torch.randint(1, 256, (300, 3, 5, 7), dtype=torch.uint8)
    seen = set()
    for image, result in zip(images, crop_and_flip(images, padding=1, flip=flip), strict=True):
        padded = torch.nn.functional.pad(image, (1, 1, 1, 1))
        (match,) = [
            (top, left, mirrored)
            for top, left, mirrored in itertools.product(range(3), range(3), (False, True))
            if torch.equal(
                padded[:, top : top + 5, left : left + 7], result.flip(2) if mirrored else result
            )
        ]
        seen.add(match)
    assert len(seen) == (18 if flip else 9)
