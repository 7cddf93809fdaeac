"""BIGCity (Yu et al., arXiv 2412.00953): ST-units, their tokenizer, a GPT-2 backbone with LoRA, and the heads."""
