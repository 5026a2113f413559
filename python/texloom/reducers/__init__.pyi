from .isomap import Isomap as Isomap
from .laplacian_eigenmaps import LaplacianEigenmaps as LaplacianEigenmaps
from .lle import LLE as LLE
from .none import NoReduction as NoReduction
from .pca import PCA as PCA
from .shared_fit import reduce_together as reduce_together
