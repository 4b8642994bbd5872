from . import theory as theory
from .auto.estimators import AutoClassifier as AutoClassifier
from .auto.estimators import AutoRegressor as AutoRegressor
from .data.files.reader import read_table as read_table
from .data.warnings import DataWarning as DataWarning
from .ensembles.stacking import StackingClassifier as StackingClassifier
from .ensembles.stacking import StackingRegressor as StackingRegressor
from .ensembles.voting import VotingClassifier as VotingClassifier
from .ensembles.voting import VotingRegressor as VotingRegressor
from .inference.bootstrap import bootstrap as bootstrap
from .inference.evaluate import compare as compare
from .inference.evaluate import evaluate as evaluate
from .inference.named import quantile as quantile
from .store.model_file import load as load
from .store.model_file import save as save
from .trees.decision_tree import DecisionTreeClassifier as DecisionTreeClassifier
from .trees.decision_tree import DecisionTreeRegressor as DecisionTreeRegressor

__version__: str
from .ensembles.bagging import BaggingClassifier as BaggingClassifier
from .ensembles.bagging import BaggingRegressor as BaggingRegressor
from .ensembles.forest import ExtraTreesClassifier as ExtraTreesClassifier
from .ensembles.forest import ExtraTreesRegressor as ExtraTreesRegressor
from .ensembles.forest import RandomForestClassifier as RandomForestClassifier
from .ensembles.forest import RandomForestRegressor as RandomForestRegressor
from .ensembles.boosting.estimators import GradientBoostingClassifier as GradientBoostingClassifier
from .ensembles.boosting.estimators import GradientBoostingRegressor as GradientBoostingRegressor
