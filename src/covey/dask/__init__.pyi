from .fitting import fit as fit
from .intervals import bootstrap as bootstrap
from .predictions import predict as predict
