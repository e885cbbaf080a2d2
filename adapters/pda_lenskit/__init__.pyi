from .als import BiasedMF as BiasedMF
from .components import BPRMF as BPRMF
from .components import PD as PD
from .components import PDA as PDA
from .components import PDG as PDG
from .knn import UserKNN as UserKNN
from .metrics import BiasMetric as BiasMetric
from .metrics import evaluate as evaluate
