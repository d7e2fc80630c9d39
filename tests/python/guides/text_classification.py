"""Classifies sentences. Reads checkpoint/, train.jsonl and test.jsonl."""

import numpy as np
from datasets import Dataset, DatasetDict
from transformers import AutoModelForSequenceClassification, AutoTokenizer, DataCollatorWithPadding

from quadriga import Trainer, TrainingArguments

raw = DatasetDict(
    {split: Dataset.from_json(f"{split}.jsonl", cache_dir="cache") for split in ("train", "test")}
)
tokenizer = AutoTokenizer.from_pretrained("checkpoint")
data = raw.map(lambda batch: tokenizer(batch["text"], truncation=True), batched=True)


def compute_metrics(prediction):
    chosen = np.argmax(prediction.predictions, axis=1)
    return {"accuracy": np.mean(chosen == prediction.label_ids)}


model = AutoModelForSequenceClassification.from_pretrained("checkpoint", num_labels=2)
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
        report_to="none",
    ),
    train_dataset=data["train"],
    eval_dataset=data["test"],
    processing_class=tokenizer,
    data_collator=DataCollatorWithPadding(tokenizer=tokenizer),
    compute_metrics=compute_metrics,
)
trainer.train()
trainer.save_model()
