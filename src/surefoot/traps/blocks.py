"""Motion in a block of neighbouring frames, which is the unit of work and of caching."""

from dataclasses import dataclass

import numpy as np

from surefoot.encode.cache import content_digest
from surefoot.encode.pictures import Picture
from surefoot.io.images import videos
from surefoot.io.images.decoding import UnreadableImage
from surefoot.traps import motion
from surefoot.traps.bursts import continues_burst
from surefoot.traps.crops import square_round
from surefoot.traps.motion import WINDOW, Thumbnail

# A photo has one frame, and a clip several.
FRAME = np.dtype(
    [
        ("file", np.int64),
        ("seconds", np.float32),  # into its clip. NaN for a photo.
        ("box", np.float32, 4),
        ("second_box", np.float32, 4),  # where else to look in a single frame. Otherwise NaN.
        ("strength", np.float32),  # log-odds of the likeliest cell. NaN with nothing to compare.
        ("still", bool),  # whether it stands for a burst in which nothing moved
        ("continues", bool),  # the burst of the frame before
    ]
)
# Under this strength nothing moved in a burst, though an animal may have kept still in it.
STILL = -1.0

Failures = dict[int, str]


@dataclass(frozen=True, eq=False)
class Block:
    """A clip, or a run of one camera's photos (`own`) with their neighbours on both sides.

    Attributes:
        rows: The position of each file in the survey.
        gaps: Seconds from the file before, or NaN if unknown.
    """

    rows: np.ndarray
    files: list[Picture]
    gaps: np.ndarray
    own: slice

    def key(self) -> bytes:
        """Equal for blocks that must give the same frames."""
        place = f"{self.own.start} {self.own.stop}".encode() + self.gaps.tobytes()
        return content_digest(place + b"".join(file.digest for file in self.files))

    def unread(self) -> np.ndarray:
        """Its frames as far as the clock tells, with nothing decoded."""
        frames = _blank(np.arange(len(self.files)))
        frames["continues"] = [continues_burst(gap, 0) for gap in self.gaps]
        return frames[self.own]

    def read(self) -> tuple[np.ndarray, Failures]:
        """Its frames, and why any file has none. Both count files from the block's first."""
        if videos.is_video(self.files[0].name):
            return _read_clip(self.files[0].name)
        own, thumbnails, failures = range(len(self.files))[self.own], {}, {}
        for index, file in enumerate(self.files):
            try:
                thumbnails[index] = Thumbnail.of(file.load(motion.HEIGHT))
            except UnreadableImage as error:
                failures[index] = str(error)
        frames, readable = _blank(np.array(list(thumbnails), int)), list(thumbnails.values())
        for place, index in enumerate(thumbnails):
            if place:
                gap = np.abs(self.gaps[frames["file"][place - 1] + 1 : index]).sum()
                alike = float(readable[place].signature @ readable[place - 1].signature)
                frames["continues"][place] = continues_burst(gap + self.gaps[index], alike)
        mine = np.isin(frames["file"], own)
        _find_animals(frames, readable, mine)
        return frames[mine], {index: why for index, why in failures.items() if index in own}


def _read_clip(path: str) -> tuple[np.ndarray, Failures]:
    try:
        sampled = {seconds: Thumbnail.of(image) for seconds, image in videos.sampled_frames(path)}
    except UnreadableImage as error:
        return np.zeros(0, FRAME), {0: str(error)}
    frames = _blank(np.zeros(len(sampled), int))
    frames["seconds"], frames["continues"][1:] = list(sampled), True
    _find_animals(frames, list(sampled.values()), np.ones(len(frames), bool))
    return frames, {}


def _blank(files: np.ndarray) -> np.ndarray:
    frames = np.zeros(len(files), FRAME)
    frames["file"], frames["box"] = files, motion.WHOLE_FRAME
    frames["seconds"] = frames["strength"] = frames["second_box"] = np.nan
    return frames


def _find_animals(frames: np.ndarray, thumbnails: list[Thumbnail], mine: np.ndarray) -> None:
    """Fill in the boxes and strength of the frames that are `mine`."""
    bursts = np.cumsum(~frames["continues"])

    def log_odds(place: int, without: np.ndarray) -> np.ndarray | None:
        nearby = range(max(place - WINDOW, 0), min(place + WINDOW + 1, len(frames)))
        others = [thumbnails[other] for other in nearby if other not in without]
        references = motion.most_similar(thumbnails[place], others)
        return motion.animal_log_odds(thumbnails[place], references) if references else None

    for burst in np.unique(bursts[mine]):
        (places,) = np.nonzero(bursts == burst)
        for place in places[mine[places]]:
            if (found := log_odds(place, np.array([place]))) is None:
                continue
            box = motion.strongest_blob(found)
            frames["box"][place], frames["strength"][place] = box, found.max()
            if len(places) == 1:
                seen = square_round(box, motion.WIDTH, motion.HEIGHT)
                frames["second_box"][place] = motion.strongest_blob(found, outside=seen)
        first = places[0]
        if len(places) > 1 and mine[places].all() and all(frames["strength"][places] < STILL):
            found = log_odds(first, places)
            box = motion.WHOLE_FRAME if found is None else motion.strongest_blob(found)
            frames["box"][first], frames["still"][first] = box, True
