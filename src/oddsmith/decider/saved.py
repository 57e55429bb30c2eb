"""The classes of this package that a model file may hold."""

from oddsmith.decider.certificate import Certificate, CostRange
from oddsmith.decider.decider import Decider
from oddsmith.decider.domain import Domain
from oddsmith.decider.dossier import Candidate, ColumnStrength, Dossier
from oddsmith.decider.evaluation import Evaluation
from oddsmith.decider.logistic import LogisticBaseline
from oddsmith.decider.policy import Policy

CLASSES = (
    Candidate,
    Certificate,
    ColumnStrength,
    CostRange,
    Decider,
    Domain,
    Dossier,
    Evaluation,
    LogisticBaseline,
    Policy,
)
