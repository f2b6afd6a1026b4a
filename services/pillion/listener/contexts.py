"""What the listener accepts. One refused object can make a sender give up the whole study."""

from collections.abc import Iterable

from pydicom import uid
from pynetdicom.presentation import PresentationContext, build_context
from pynetdicom.service_class import StorageServiceClass, VerificationServiceClass
from pynetdicom.sop_class import register_uid, uid_to_service_class

# The first that a sender offers wins, so a sender is never asked to compress lossily.
DECODABLE = [
    uid.ExplicitVRLittleEndian,
    uid.ImplicitVRLittleEndian,
    uid.DeflatedExplicitVRLittleEndian,
    uid.ExplicitVRBigEndian,
    uid.JPEGLosslessSV1,
    uid.JPEGLossless,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
    uid.HTJ2KLossless,
    uid.HTJ2KLosslessRPCL,
    uid.RLELossless,
    uid.JPEGLSNearLossless,
    uid.JPEG2000,
    uid.HTJ2K,
    uid.JPEGExtended12Bit,
    uid.JPEGBaseline8Bit,
]


def supported_contexts(requested: Iterable[PresentationContext]) -> list[PresentationContext]:
    """Verification and every storage class, vendors' own included, in any standard syntax."""
    offered: dict[uid.UID, set[uid.UID]] = {}
    for context in requested:
        if context.abstract_syntax and _is_served(context.abstract_syntax):
            offered.setdefault(context.abstract_syntax, set()).update(context.transfer_syntax)
    preferred = dict.fromkeys([*DECODABLE, *uid.AllTransferSyntaxes])
    return [
        build_context(sop_class, [one for one in preferred if one in syntaxes] or DECODABLE[0])
        for sop_class, syntaxes in offered.items()
    ]


def _is_served(sop_class: uid.UID) -> bool:
    if sop_class.is_private or (sop_class.is_retired and "Storage" in sop_class.name):
        register_uid(sop_class, f"Storage_{sop_class.encode().hex()}", StorageServiceClass)
    return uid_to_service_class(sop_class) in (StorageServiceClass, VerificationServiceClass)
