from .methods import StageSplit as StageSplit
from .metrics import BiasMetric as BiasMetric
from .metrics import with_bias_metrics as with_bias_metrics
from .models import BPRMF as BPRMF
from .models import PD as PD
from .models import PDA as PDA
from .models import PDG as PDG
from .models import PDAUserKNN as PDAUserKNN
