"""How an instrument turns phases into an image: blur, noise, shading and clipping."""
