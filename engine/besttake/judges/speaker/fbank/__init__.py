"""Speaker models in ONNX that read Kaldi filter banks: 3D-Speaker's and WeSpeaker's."""
