"""CosyVoice2, by Alibaba's FunAudioLLM team, and its French and German fine-tune, CosyVoice2-EU.

Both run on the fine-tune's package, which holds the only build of CosyVoice by the makers of either.
"""
