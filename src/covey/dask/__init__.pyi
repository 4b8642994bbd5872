from .intervals import bootstrap as bootstrap
from .pasting import fit as fit
from .predictions import predict as predict
