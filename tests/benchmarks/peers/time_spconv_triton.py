"""Time a layer of spconv-triton."""

from spconv_layers import time_layer

if __name__ == "__main__":
    time_layer("spconv_triton")
