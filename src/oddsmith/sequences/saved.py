"""The classes of this package that a model file may hold."""

from oddsmith.sequences.crf import CRF
from oddsmith.sequences.dynamic import DynamicNetwork
from oddsmith.sequences.hmm import HMM
from oddsmith.sequences.markov import MarkovChain
from oddsmith.sequences.ngrams import Ngrams
from oddsmith.sequences.slices.template import Template
from oddsmith.sequences.tagging.weights import Names, Weights

CLASSES = (CRF, HMM, DynamicNetwork, MarkovChain, Names, Ngrams, Template, Weights)
