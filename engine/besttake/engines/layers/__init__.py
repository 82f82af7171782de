"""The parts that besttake's own versions of Qwen3-TTS, VoxCPM2, OmniVoice and F5 are built from.

config          a checkpoint's JSON. Only this needs no torch
packing         sequences end to end, in blocks
ops             products, norms, activations and attention, in torch
cpu_kernels     the same as fused loops, for a CPU
transformer     a Llama-style transformer, over packed sequences or a key-value cache
dac             the convolutional decoder that all three codecs end in
spectral        its widest convolutions in the frequency domain, for a CPU
vocoder_queue   many takes through such a decoder at once
vocoder_thread  the same on a CPU, beside the making of more takes
"""
