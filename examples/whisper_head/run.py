"""Train a small head on Whisper tiny's frozen encoder from the train split, and score it."""

import argparse
import sys
from pathlib import Path

import torch
from ears import Ears
from head import Example, Head, Twins, train_head
from rich.progress import track

import eartest

NAME = "whisper-head"
TAUGHT_FACETS = ("sound", "scene", "change", "voice", "gender", "accent", "language")
SEEN_PER_TASK = 100
NOISE = "snr=off,20,10,0"


def tags_of(item: eartest.Item) -> set[str]:
    facets = {f"{name}={value}" for name in TAUGHT_FACETS for value in item.facets.get(name, ())}
    return {item.template, *facets}


def hear_twins(ears: Ears, dataset: eartest.Dataset) -> list[Twins]:
    items_by_pair: dict[str | None, dict[str, eartest.Item]] = {}
    for item in dataset:
        items_by_pair.setdefault(item.pair_id, {})[item.answer] = item
    pairs = []
    for by_answer in track(items_by_pair.values(), "Encoding the train split"):
        yes, no = by_answer["yes"], by_answer["no"]
        heard_yes, heard_no = ears.hear([dataset.audio(yes), dataset.audio(no)])
        pairs.append(Twins(Example(heard_yes, tags_of(yes)), Example(heard_no, tags_of(no))))
    return pairs


def as_model(ears: Ears, head: Head) -> eartest.Model:
    @torch.no_grad()
    def whisper_head(requests: list[eartest.Request]) -> list[eartest.Reply]:
        logits = head(ears.hear([request.audio for request in requests])).yes
        return [eartest.Reply("Yes" if p > 0.5 else "No", p_yes=p) for p in logits.sigmoid()]

    return eartest.batched(whisper_head, size=36)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs", NAME), help="A new folder.")
    parser.add_argument("--per-task", type=int, default=400, help="Training items in each task.")
    parser.add_argument("--epochs", type=int, default=16)
    parser.add_argument(
        "--limit", type=int, default=3600, help="Items of the default set to score."
    )
    parser.add_argument("--seen-limit", type=int, default=540, help="Train split items to score.")
    parser.add_argument("--noise-limit", type=int, default=432, help="Items at each noise level.")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    out = arguments.out
    if out.exists():  # Its replies would be those of another head.
        sys.exit(f"{out} exists already. Remove it, or name another folder with --out.")

    ears = Ears()
    train_set = eartest.generate(split="train", per_task=arguments.per_task)
    head = train_head(hear_twins(ears, train_set), arguments.epochs)
    out.mkdir(parents=True)
    torch.save(head.state_dict(), out / "head.pt")

    model = as_model(ears, head)
    result = eartest.evaluate(
        model, name=NAME, out=out / "score", limit=arguments.limit, show_progress=True
    )
    print(result.score)
    print(f"\nReport: {eartest.build_report([result.folder], out / 'report')}")

    # Another seed of the train split has new items, made from the clips that the head has met.
    seen_set = eartest.generate(split="train", seed=1, per_task=SEEN_PER_TASK)
    seen = eartest.evaluate(
        model, seen_set, name=NAME, out=out / "seen", limit=arguments.seen_limit, show_progress=True
    )
    print(
        f"\nAccuracy is {seen.score.overall.accuracy:.1%} on the clips that it was trained on, "
        f"and {result.score.overall.accuracy:.1%} on those of the default set.\n"
    )

    curve = eartest.stress(
        model,
        vary=NOISE,
        name=NAME,
        out=out / "noise",
        limit=arguments.noise_limit,
        show_progress=True,
    )
    print(curve)


if __name__ == "__main__":
    main()
