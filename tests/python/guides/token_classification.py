"""Tags words. Reads checkpoint/, train.jsonl and test.jsonl."""

from datasets import Dataset, DatasetDict
from transformers import (
    AutoModelForTokenClassification,
    AutoTokenizer,
    DataCollatorForTokenClassification,
)

from quadriga import Trainer, TrainingArguments

raw = DatasetDict(
    {split: Dataset.from_json(f"{split}.jsonl", cache_dir="cache") for split in ("train", "test")}
)
names = sorted({tag for split in raw.values() for tags in split["tags"] for tag in tags})
tokenizer = AutoTokenizer.from_pretrained("checkpoint")


def encode(batch):
    encoded = tokenizer(batch["tokens"], is_split_into_words=True, truncation=True)
    encoded["labels"] = []
    for index, tags in enumerate(batch["tags"]):
        words = encoded.word_ids(index)
        encoded["labels"].append(
            [
                -100 if word in (None, before) else names.index(tags[word])
                for before, word in zip([None, *words], words, strict=False)
            ]
        )
    return encoded


def compute_metrics(prediction):
    logits, labels = prediction
    scored = labels != -100
    return {"accuracy": (logits.argmax(axis=2)[scored] == labels[scored]).mean()}


data = raw.map(encode, batched=True)
model = AutoModelForTokenClassification.from_pretrained(
    "checkpoint",
    id2label=dict(enumerate(names)),
    label2id={name: index for index, name in enumerate(names)},
)
trainer = Trainer(
    model=model,
    args=TrainingArguments(
        output_dir="out",
        learning_rate=5e-3,
        per_device_train_batch_size=8,
        per_device_eval_batch_size=4,
        num_train_epochs=2,
        weight_decay=0.01,
        eval_strategy="epoch",
        save_strategy="epoch",
        load_best_model_at_end=True,
    ),
    train_dataset=data["train"],
    eval_dataset=data["test"],
    processing_class=tokenizer,
    data_collator=DataCollatorForTokenClassification(tokenizer=tokenizer),
    compute_metrics=compute_metrics,
)
trainer.train()
trainer.save_model()
