"""Upload to the Hugging Face Hub. Only this folder needs the extra ``publish``."""
