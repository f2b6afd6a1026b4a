"""What a destination can answer."""

from pillion.logs import SafeError
from pillion.state.states import Delivery

DUPLICATE = 0x0111

Answer = tuple[Delivery, str]  # with its detail


class DeliveryError(SafeError):
    """The destination may take it later. The message says what to look at."""


def answer_for(status: int) -> Answer:
    delivery = Delivery.PENDING
    if status in (0x0000, 0x0001, DUPLICATE) or status >> 12 == 0xB:
        delivery = Delivery.DELIVERED
    elif status in (0x0122, 0x0124) or status >> 8 == 0xA9 or status >> 12 == 0xC:
        delivery = Delivery.REFUSED
    return delivery, f"status {status:04X}"
