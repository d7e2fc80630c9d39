"""Fine-tunes Hugging Face transformer models, and any torch module."""
