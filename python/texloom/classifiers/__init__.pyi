from .lda import LDA as LDA
