"""A checkpoint's tokenizer, through the library that made it: `transformers` is slow to import."""

import string
from collections.abc import Callable

from surefoot.encode.checkpoint import Checkpoint
from surefoot.encode.layouts import Transformer
from surefoot.errors import InputError

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_SPECIAL_TOKENS = {
    "siglip": {"eos_token": "</s>", "pad_token": "</s>"},
    "clip": {"bos_token": "<|startoftext|>", "eos_token": "<|endoftext|>"},
}


class Tokenizer:
    """Gives token ids as the model saw them in training.

    Attributes:
        start: The ids that open a prompt: one for CLIP, and none for SigLIP.
        end: The id that closes it.
        padding: The id that fills the rest of the context.
        context: The most tokens that the model reads.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        text = Transformer(checkpoint, "text")
        self._is_clip, self.context = (
            text.model_type == "clip",
            text.config["max_position_embeddings"],
        )
        settings = _SPECIAL_TOKENS[text.model_type] | checkpoint.settings("tokenizer_config.json")
        is_sentencepiece = settings.get("tokenizer_class") == "SiglipTokenizer"
        with checkpoint.reading():
            self._split, id_of = (_sentencepiece if is_sentencepiece else _tokenizers)(checkpoint)

        def special(name: str) -> int:
            token = settings.get(name) or ""
            found = id_of(token if isinstance(token, str) else token["content"])
            if found is None:
                raise InputError(f"The tokenizer of {checkpoint.name} has no {name}.")
            return found

        self.start = [special("bos_token")] if self._is_clip else []
        self.end = special("eos_token")
        self.padding = self.end if self._is_clip else special("pad_token")

    def words(self, text: str) -> list[int]:
        """The ids of some text in lower case, with no special token."""
        # A folder's name need not be valid Unicode.
        return self._split(text.strip().lower().encode(errors="replace").decode())

    def prompt(self, text: str) -> list[int]:
        """The ids of a whole prompt, whose embedding is read at the last of them.

        SigLIP reads its last position with no mask, so it is always padded to its whole context.
        """
        ids = [*self.start, *self.words(text), self.end]
        if len(ids) > self.context:
            raise InputError(
                f"The prompt {text[:300]!r} has {len(ids)} tokens, but the model reads at most "
                f"{self.context}. Shorten the class name or the template."
            )
        return ids if self._is_clip else ids + [self.padding] * (self.context - len(ids))


Vocabulary = tuple[Callable[[str], list[int]], Callable[[str], int | None]]


def _sentencepiece(checkpoint: Checkpoint) -> Vocabulary:
    from sentencepiece import SentencePieceProcessor

    # On Windows it cannot open a path with letters outside ASCII, so it gets the bytes.
    pieces = SentencePieceProcessor(model_proto=checkpoint.file("spiece.model").read_bytes())

    def split(text: str) -> list[int]:
        return pieces.encode(" ".join(text.translate(_NO_PUNCTUATION).split()))

    return split, pieces.piece_to_id


def _tokenizers(checkpoint: Checkpoint) -> Vocabulary:
    import tokenizers

    file = checkpoint.file("tokenizer.json", "merges.txt")
    if file.suffix == ".json":
        vocabulary = tokenizers.Tokenizer.from_buffer(file.read_bytes())
    else:
        from transformers import CLIPTokenizer

        folder = checkpoint.file("vocab.json").parent
        vocabulary = CLIPTokenizer.from_pretrained(folder).backend_tokenizer
    vocabulary.no_padding()
    vocabulary.no_truncation()
    return (
        lambda text: vocabulary.encode(text, add_special_tokens=False).ids,
        vocabulary.token_to_id,
    )
