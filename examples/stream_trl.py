"""Fine-tune Qwen2-Audio on the stream with TRL, and tell the stream how each answer went.

python examples/stream_trl.py MODEL [STEPS]
"""

import sys

import torch
from datasets import IterableDataset
from transformers import AutoProcessor, Qwen2AudioForConditionalGeneration
from trl import SFTConfig, SFTTrainer

import eartest

PROMPT = 'Answer the question from the audio. Answer only "Yes" or "No".'
IGNORED = -100

source, steps = sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 1000
stream = eartest.stream(seed=0)
processor = AutoProcessor.from_pretrained(source, padding_side="left")
turn = {"role": "user", "content": [{"type": "audio"}, {"type": "text", "text": PROMPT}]}
asking = processor.apply_chat_template([turn], add_generation_prompt=True, tokenize=False)
yes, no = (processor.tokenizer.encode(word, add_special_tokens=False)[0] for word in ("Yes", "No"))


def collate(places):
    """The trainer's dataset only counts, so that this very stream is read, and not a copy of it."""
    samples = [next(stream) for _ in places]
    answers = [yes if sample.item.answer == "yes" else no for sample in samples]
    batch = processor(
        text=[asking + processor.tokenizer.decode(answer) for answer in answers],
        audio=[sample.audio for sample in samples],
        sampling_rate=eartest.SAMPLE_RATE,
        padding=True,
        return_tensors="pt",
    )
    labels = batch["input_ids"].clone()
    labels[:, :-1] = IGNORED
    return {**batch, "labels": labels, "strands": [sample.strand for sample in samples]}


class Trainer(SFTTrainer):
    def compute_loss(self, model, inputs, return_outputs=False, **kwargs):
        strands, answers = inputs.pop("strands"), inputs["labels"][:, -1]
        loss, outputs = super().compute_loss(model, inputs, return_outputs=True, **kwargs)
        says_yes = outputs.logits[:, -2, yes] > outputs.logits[:, -2, no]
        stream.tell(strands, (says_yes == (answers == yes)).tolist())
        return (loss, outputs) if return_outputs else loss


def places():
    while True:
        yield {"input_ids": []}


model = Qwen2AudioForConditionalGeneration.from_pretrained(source)
settings = SFTConfig(
    "checkpoints",
    max_steps=steps,
    per_device_train_batch_size=4,
    use_cpu=not torch.cuda.is_available(),
    bf16=torch.cuda.is_available(),
    loss_type="nll",  # It keeps the logits, from which the rewards come.
    dataset_kwargs={"skip_prepare_dataset": True},
    accelerator_config={"dispatch_batches": False},
    report_to="none",
)
counter = IterableDataset.from_generator(places)
Trainer(model, settings, collate, counter, processing_class=processor.tokenizer).train()
for strand, (mean, seen) in sorted(stream.state_dict()["rewards"].items()):
    print(f"{strand}: {mean:.0%} of the last {seen}")
