"""Time a layer of spconv's CUDA build."""

from spconv_layers import time_layer

if __name__ == "__main__":
    time_layer("spconv")
