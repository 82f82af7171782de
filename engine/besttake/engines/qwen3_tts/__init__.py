"""Qwen3-TTS, by Alibaba's Qwen team, with a decode loop of our own. Only `spec` and `config` need no torch.

`engine` takes a request through these, in order:

    prompts     its text and slice as tokens and codes, by the encoders in `speaker` and `mimi`
    scheduler   a slot for it, in a cache whose shape `sizing` chose
    slots       a prefill and then a frame at a time, by `talker`, `transformer` and `sampling`
    codec       its codes as audio, by `vocoder`
"""
