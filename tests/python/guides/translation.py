"""Translates. Reads checkpoint/, train.jsonl and test.jsonl."""

import numpy as np
import sacrebleu
from datasets import Dataset, DatasetDict
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer, DataCollatorForSeq2Seq

from quadriga import Seq2SeqTrainer, Seq2SeqTrainingArguments

raw = DatasetDict(
    {split: Dataset.from_json(f"{split}.jsonl", cache_dir="cache") for split in ("train", "test")}
)
tokenizer = AutoTokenizer.from_pretrained("checkpoint")


def encode(batch):
    sources = ["translate: " + pair["en"] for pair in batch["translation"]]
    targets = [pair["de"] for pair in batch["translation"]]
    return tokenizer(sources, text_target=targets, max_length=32, truncation=True)


def decode(ids):
    ids = np.where(ids == -100, tokenizer.pad_token_id, ids)
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


def compute_metrics(prediction):
    outputs, labels = prediction
    return {"chrf": sacrebleu.corpus_chrf(decode(outputs), [decode(labels)]).score}


data = raw.map(encode, batched=True)
model = AutoModelForSeq2SeqLM.from_pretrained("checkpoint")
trainer = Seq2SeqTrainer(
    model=model,
    args=Seq2SeqTrainingArguments(
        output_dir="out",
        learning_rate=5e-3,
        per_device_train_batch_size=8,
        per_device_eval_batch_size=4,
        num_train_epochs=2,
        weight_decay=0.01,
        eval_strategy="epoch",
        save_strategy="epoch",
        save_total_limit=3,
        load_best_model_at_end=True,
        predict_with_generate=True,
        generation_max_length=10,
        fp16=True,
    ),
    train_dataset=data["train"],
    eval_dataset=data["test"],
    processing_class=tokenizer,
    data_collator=DataCollatorForSeq2Seq(tokenizer=tokenizer, model=model),
    compute_metrics=compute_metrics,
)
trainer.train()
trainer.save_model()
