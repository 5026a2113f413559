"""texloom's own components, offered through the same hooks as anyone's."""

from texloom.plugins.hooks import Offer, hookimpl

DEFAULT_DESCRIPTOR = "ring_cn"
DEFAULT_FILTER_BANK = "surface"
DEFAULT_TRAINING_DESCRIPTOR = "ring_jet"
"""For classifiers of whole images. The other jobs use a quicker one, which also slides."""
DEFAULT_CLASSIFIER = "lda"


@hookimpl
def texloom_descriptors() -> Offer:
    return {
        "ring_cn": "texloom.descriptors.ring_cn:RingCN",
        "ring_jet": "texloom.descriptors.ring_jet:RingJet",
        "multilayer_cn": "texloom.descriptors.multilayer_cn:MultilayerCN",
        "gray_cn": "texloom.descriptors.gray_cn:GrayCN",
        "multiscale_cn": "texloom.descriptors.multiscale_cn:MultiscaleCN",
        "edge_region": "texloom.descriptors.edge_region:EdgeRegion",
        "fuzzy_entropy": "texloom.descriptors.fuzzy_entropy:FuzzyEntropy",
        "glcm": "texloom.descriptors.cooccurrence:GLCM",
        "haralick": "texloom.descriptors.cooccurrence:Haralick",
        "lbp": "texloom.descriptors.lbp:LBP",
        "hog": "texloom.descriptors.hog:HOG",
        "color_stats": "texloom.descriptors.first_order:ColorStats",
        "histogram_stats": "texloom.descriptors.first_order:HistogramStats",
        "patches": "texloom.descriptors.patches:Patches",
        "mrsar": "texloom.descriptors.mrsar:MRSAR",
        "sgf": "texloom.descriptors.sgf:SGF",
        "radiomics": "texloom.descriptors.radiomics:Radiomics",
        "gabor_energy": "texloom.descriptors.energies:GaborEnergy",
        "laws_energy": "texloom.descriptors.energies:LawsEnergy",
        "concat": "texloom.descriptors.concat:Concat",
    }


@hookimpl
def texloom_reducers() -> Offer:
    return {
        "none": "texloom.reducers.none:NoReduction",
        "pca": "texloom.reducers.pca:PCA",
        "isomap": "texloom.reducers.isomap:Isomap",
        "lle": "texloom.reducers.lle:LLE",
        "laplacian_eigenmaps": "texloom.reducers.laplacian_eigenmaps:LaplacianEigenmaps",
    }


@hookimpl
def texloom_classifiers() -> Offer:
    return {
        "lda": "texloom.classifiers.lda:LDA",
        "blend": "texloom.classifiers.blend:Blend",
        "knn": "texloom.classifiers.knn:KNN",
        "minkowski": "texloom.classifiers.minkowski:Minkowski",
        "naive_bayes": "texloom.classifiers.standard:NaiveBayes",
        "decision_tree": "texloom.classifiers.standard:DecisionTree",
        "random_forest": "texloom.classifiers.forest:RandomForest",
        "mlp": "texloom.classifiers.standard:MLP",
        "svm": "texloom.classifiers.standard:SVM",
    }


@hookimpl
def texloom_filter_banks() -> Offer:
    return {
        "surface": "texloom.filters.surface:Surface",
        "gaussian": "texloom.filters.scale_space:ScaleSpace",
        "texture_pyramid": "texloom.filters.texture_pyramid:TexturePyramid",
        "gabor_magnitude": "texloom.filters.gabor:Gabor",
        "laws": "texloom.filters.laws:Laws",
    }
