"""What any model needs: weights, licences, devices, CUDA, child processes and the watermark."""
