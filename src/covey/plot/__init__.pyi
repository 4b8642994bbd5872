from .effects import dependence as dependence
from .ensembles import oob_curve as oob_curve
from .ensembles import stack_weights as stack_weights
from .importance import importances as importances
from .predictions import decision_boundary as decision_boundary
from .predictions import fitted_curve as fitted_curve
from .shapley import contributions as contributions
from .shifts import drift as drift
