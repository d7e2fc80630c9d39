"""Learns to continue text. Reads checkpoint/, train.jsonl and test.jsonl."""

from datasets import Dataset, DatasetDict
from transformers import AutoModelForCausalLM, AutoTokenizer, DataCollatorForLanguageModeling

from quadriga import Trainer, TrainingArguments

BLOCK = 24

raw = DatasetDict(
    {split: Dataset.from_json(f"{split}.jsonl", cache_dir="cache") for split in ("train", "test")}
)
tokenizer = AutoTokenizer.from_pretrained("checkpoint")
tokenizer.pad_token = tokenizer.eos_token


def into_blocks(batch):
    joined = {key: sum(rows, []) for key, rows in batch.items()}
    starts = range(0, len(joined["input_ids"]) - BLOCK + 1, BLOCK)
    blocks = {key: [row[at : at + BLOCK] for at in starts] for key, row in joined.items()}
    return blocks | {"labels": blocks["input_ids"]}


def compute_metrics(prediction):
    chosen, labels = prediction
    return {"accuracy": (chosen[:, :-1] == labels[:, 1:]).mean()}


data = raw.map(lambda batch: tokenizer(batch["text"]), batched=True, remove_columns=["text"])
data = data.map(into_blocks, batched=True)
model = AutoModelForCausalLM.from_pretrained("checkpoint")
trainer = Trainer(
    model=model,
    args=TrainingArguments(
        output_dir="out",
        learning_rate=5e-3,
        num_train_epochs=2,
        weight_decay=0.01,
        eval_strategy="epoch",
        save_strategy="epoch",
        load_best_model_at_end=True,
    ),
    train_dataset=data["train"],
    eval_dataset=data["test"],
    processing_class=tokenizer,
    data_collator=DataCollatorForLanguageModeling(tokenizer=tokenizer, mlm=False),
    compute_metrics=compute_metrics,
    preprocess_logits_for_metrics=lambda logits, labels: logits.argmax(dim=-1),
)
trainer.train()
trainer.save_model()
