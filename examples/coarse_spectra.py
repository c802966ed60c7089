"""How closely a Markov field follows the exact spectrum of a subsampled one. Writes coarse_spectra.png."""

import matplotlib.pyplot as plt
import numpy as np

from mottle import gmrf

field = gmrf.GMRF({(0, 1): 0.28, (1, 0): 0.22, (1, 1): -0.09, (1, -1): 0.08})
shape, orders = (64, 64), range(1, 8)
figure, axes = plt.subplots(2, 4, figsize=(13, 6), layout="constrained")

for row, averaging in zip(axes, (False, True), strict=True):
    exact = field.coarse_spectrum(shape, 1, averaging)
    spectra = {"Averaged, exact" if averaging else "Subsampled, exact": exact}
    spectra |= {f"Markov, order {m}": field.coarsen(1, m, averaging).spectrum(shape) for m in (1, 4)}
    for panel, (title, spectrum) in zip(row, spectra.items(), strict=False):
        picture = panel.imshow(np.fft.fftshift(spectrum), norm="log", extent=(-0.5, 0.5, 0.5, -0.5))
        picture.set_clim(exact.min(), exact.max())
        panel.set(title=title, xlabel="cycles a coarse pixel")
    figure.colorbar(picture, ax=row[:3], label="power")

    for k in 1, 2, 3:
        for method, style in ("conditional", "-o"), ("kl", "--"):
            distances = [field.spectral_distance(k, m, averaging, method) for m in orders]
            row[3].semilogy(orders, distances, style, color=f"C{k - 1}", label=f"k = {k}, {method}")
    row[3].set(xlabel="order m", ylabel="D(k, m)")

figure.legend(*axes[0, 3].get_legend_handles_labels(), loc="outside lower right", ncols=3, fontsize="small")
figure.savefig("coarse_spectra.png", dpi=100)
