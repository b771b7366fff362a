from .committee import Committee as Committee
from .constant import AdviceTable as AdviceTable, Constant as Constant, Periodic as Periodic
from .function import Function as Function
from .markov import Markov as Markov
from .mixtures import Mixtures as Mixtures
from .moving_average import MovingAverage as MovingAverage
from .perceptron import Perceptron as Perceptron
from .sequence_predictors import FirstPredictors as FirstPredictors, SequencePredictors as SequencePredictors
from .winnow import WinnowExpert as WinnowExpert
