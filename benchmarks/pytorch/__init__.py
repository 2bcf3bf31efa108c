"""rankstream.torch beside fused AdamW, Adafactor, Muon and LoRA."""
